"""Whether the configured preprocessing can run on this cohort."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from exmark.cohort.tables.sheet import Sheet
from exmark.errors import UserError, nearest_hint
from exmark.methods import BATCH_REMOVERS, NORMALIZERS
from exmark.preprocessing.settings import AUTO
from exmark.runner.programs import r_methods
from exmark.section import Method

if TYPE_CHECKING:
    from exmark.config.schema import Config

FEATURE_OPTIONS = {"features", "controls", "classes"}


def problems(config: "Config", sheet: Sheet) -> Iterator[str]:
    if config.predict:
        return
    for table, method in ((NORMALIZERS, config.normalization), (BATCH_REMOVERS, config.batch_removal)):
        try:
            _check_method(table, method, config, sheet)
        except UserError as error:
            yield str(error)
    yield from _batch_problems(config, sheet)
    wanted = r_methods(config)
    if config.already_normalized and (need_counts := [name for name in wanted if name != "limma"]):
        yield f"{' and '.join(need_counts)} take raw counts, but 'normalization: none' says that these are not."


def _check_method(table: dict[str, str], method: Method, config: "Config", sheet: Sheet) -> None:
    names_features = method.method == "cpm_without" or FEATURE_OPTIONS & method.options.keys()
    if method.method == AUTO or not (method.options or names_features):
        return
    from exmark.preprocessing.configured import with_options  # imports scikit-learn

    step = with_options(table, method)
    if names_features and not config.is_example:
        step.for_features(_feature_classes(config, sheet, step.get_params()))


def _feature_classes(config: "Config", sheet: Sheet, options: dict[str, list[str]]) -> dict[str, str]:
    """The matrix's features; or, before there is one, every name that the reference could give a feature."""
    if config.counts:
        from exmark.cohort.checks import configured_matrix
        from exmark.cohort.tables.features import describe_feature

        known = configured_matrix(config, sheet).annotations
        return {
            name: describe_feature(name, {"class": kind, "gene": gene})["class"]
            for name, kind, gene in known[["class", "gene"]].itertuples()
        }

    from exmark.assays.small_rna.reference.fasta import read_fasta
    from exmark.assays.small_rna.reference.folder import class_files
    from exmark.assays.small_rna.reference.names import gene_name, record_name

    assert config.reference
    classes = {
        name: rna_class
        for rna_class, path in class_files(config.reference).items()
        for header, _ in read_fasta(path)
        for name in (record_name(header), gene_name(header))
    }
    # A peak's ID holds coordinates that only counting settles.
    peaks = [name for name in (*options.get("features", ()), *options.get("controls", ())) if {":", "|"} & set(name)]
    return classes | dict.fromkeys(peaks, "")


def _batch_problems(config: "Config", sheet: Sheet) -> Iterator[str]:
    method, sizes = config.batch_removal, Counter(sample.batch for sample in sheet.samples)
    if (reference := method.options.get("reference_batch")) is not None and sizes[str(reference)] < 2:
        yield (
            f"'batch_removal' takes {str(reference)!r} as its reference batch, but {sheet.path} gives that batch "
            f"{'one sample' if sizes[str(reference)] else 'no samples'}; choose a larger one."
        )
    if "combat_seq" in config.export and sum(size > 1 for size in sizes.values()) < 2:
        yield f"combat_seq needs two batches of two or more samples in {sheet.path}; remove it from 'export'."
    if method.method == "ruvs":
        for name, contrast in config.contrasts.items():
            if contrast.kind == "continuous":
                yield f"ruvs takes classes as replicates, and contrast {name!r} has a continuous outcome; use ruvg."
    for name in config.batch_covariates:
        yield from _covariate_problems(name, sheet)


def _covariate_problems(name: str, sheet: Sheet) -> Iterator[str]:
    if sheet.column(name) is None:
        hint = nearest_hint(name, sheet.columns)
        yield f"'batch_removal' protects the column {name!r}, which {sheet.path} lacks.{hint}"
        return
    from exmark.preprocessing.design import design_matrix

    design = design_matrix(sheet.samples, [name])
    kinds = {(sample.batch, *row) for sample, row in zip(sheet.samples, design.tolist(), strict=True)}
    if len(kinds) == len({sample.batch for sample in sheet.samples}):
        yield (
            f"The column {name!r} never varies within a batch, so its effect cannot be told from the batches'; remove "
            "it from the covariates of 'batch_removal'."
        )
