"""Whether the contrasts and covariates name things that the sheet holds.

Too few samples is no mistake in the config: that contrast gives its reason, and everything else still runs.
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from exmark.cohort.tables.columns import covariate_column, numeric_column
from exmark.cohort.tables.names import listed
from exmark.cohort.tables.sheet import Sheet
from exmark.errors import UserError, nearest_hint
from exmark.evaluation.earlier import earlier_design, earlier_sheet
from exmark.evaluation.settings import Contrast
from exmark.selection.settings import PriorCohort

if TYPE_CHECKING:
    from exmark.config.schema import Config


def problems(config: "Config", sheet: Sheet) -> Iterator[str]:
    for name, contrast in config.contrasts.items():
        for problem in _contrast_problems(name, contrast, config, sheet):
            yield f"Contrast {name!r}: {problem}"
    for column in config.covariates:
        yield from (f"covariates: {problem}" for problem in _covariate_problems(column, config, sheet))
    for source in config.selection.prior.cohorts:
        yield from (f"selection.prior.cohorts: {problem}" for problem in _earlier_cohort_problems(source, config))


def _contrast_problems(name: str, contrast: Contrast, config: "Config", sheet: Sheet) -> Iterator[str]:
    groups = {sample.group for sample in sheet.samples}
    # A sheet of one class, such as a first run of controls, still gets its matrices and QC.
    if not (len(groups) == 1 and groups < set(contrast.named_groups)):
        yield from _absent_groups(contrast.named_groups, sheet)
    if (outcome := contrast.outcome) is not None:
        wanted = [sample for sample in sheet.samples if not contrast.groups or sample.group in contrast.groups]
        yield from _absent_column(outcome, sheet) or _failure(lambda: numeric_column(wanted, outcome))
    for other in contrast.share_with:
        if other == name or contrast.share_with.count(other) > 1:
            yield f"share_with names {other!r} {'itself' if other == name else 'twice'}."
        elif other not in config.contrasts:
            yield f"share_with names {other!r}, which is no contrast.{nearest_hint(other, config.contrasts)}"


def _covariate_problems(column: str, config: "Config", sheet: Sheet) -> Iterator[str]:
    yield from _absent_column(column, sheet) or _failure(lambda: covariate_column(sheet.samples, column))
    only_classes = all(contrast.outcome is None for contrast in config.contrasts.values())
    if only_classes and all(sample.value(column) == sample.group != "" for sample in sheet.samples):
        yield f"{column!r} is the group itself; name other columns, such as age or sex."


def _earlier_cohort_problems(source: PriorCohort, config: "Config") -> Iterator[str]:
    if absent := [path for path in (source.counts, source.samples) if not path.is_file()]:
        yield from (f"there is no file {path}." for path in absent)
        return
    from exmark.cohort.tables.matrix import read_matrix

    sheet = earlier_sheet(source, config.columns)
    if both := set(source.case) & set(source.control):
        yield f"{listed(sorted(both))} cannot be both case and control."
    elif absent_groups := list(_absent_groups([*source.case, *source.control], sheet)):
        yield from absent_groups
    else:
        names = [member.name for member in earlier_design(source, sheet).members]
        yield from _failure(lambda: read_matrix(source.counts, names, values="normalized"))


def _absent_groups(named: list[str], sheet: Sheet) -> Iterator[str]:
    groups = list(dict.fromkeys(sample.group for sample in sheet.samples))
    if named and groups == [""]:
        yield (
            f"{sheet.path} gives no groups; fill in a column `group`, name yours under `columns`, or delete "
            "`contrasts` for matrices and QC alone."
        )
        return
    for group in named:
        if group not in groups:
            yield f"{sheet.path} has no group {group!r}; its groups are {listed(groups)}.{nearest_hint(group, groups)}"


def _absent_column(column: str, sheet: Sheet) -> list[str]:
    if sheet.column(column):
        return []
    return [f"{sheet.path} has no column {column!r}.{nearest_hint(column, sheet.columns)}"]


def _failure(attempt: Callable[[], object]) -> list[str]:
    try:
        attempt()
    except UserError as error:
        return [str(error)]
    return []
