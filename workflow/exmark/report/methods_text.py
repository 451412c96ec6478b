"""A methods section written from the settings and versions that made the results."""

from collections.abc import Iterator

from exmark.config.schema import Config
from exmark.methods import SELECTORS, method_class
from exmark.preprocessing.settings import DEFAULT_MIN_READS, USUAL_FRACTION
from exmark.report import long_rna
from exmark.report.blocks import Column, Section, table_of
from exmark.report.results import Results
from exmark.section import Method
from exmark.selection.settings import applied_fdr
from exmark.words import joined

# A method that is not listed goes by its name in the config.
NORMALIZERS = {
    "tmm": "the trimmed mean of M-values (TMM)",
    "rle": "relative log expression (RLE)",
    "upper_quartile": "the upper quartile",
    "cpm": "counts per million",
    "cpm_top": "counts per million, with the top features scaled apart",
    "cpm_without": "counts per million, leaving some classes out of the library size",
    "reference": "reference RNAs",
    "scnorm": "SCnorm",
    "auto": "a method chosen inside each training set",
}
BATCH_REMOVERS = {
    "combat": "ComBat",
    "limma": "limma's linear model",
    "ruvs": "RUVs",
    "ruvg": "RUVg",
    "auto": "a method chosen inside each training set",
}
MODELS = {
    "distilled": "forward selection towards a ridge model of all features",
    "bounded": "shrunk logistic regression with bounded inputs",
    "logistic": "L2 logistic regression",
    "lasso": "the lasso",
    "elastic_net": "the elastic net",
    "linear_svm": "a linear support vector machine",
    "random_forest": "a random forest",
    "ttest": "the t-test",
    "wilcoxon": "the Wilcoxon rank-sum test",
}
SCALINGS = {"zscore": "z-scored", "minmax": "scaled to the range 0 to 1", "pareto": "Pareto-scaled"}
SCALINGS |= {"robust": "scaled by median and interquartile range", "none": "left unscaled"}
MATRICES = {
    "combined": "miRNAs, piRNAs and peaks, each read counted once",
    "full_length": "full-length transcripts",
    "peaks": "peaks",
    "isomirs": "isomiRs",
    "microbes": "microbial genera",
}
QUOTED_SOFTWARE = ("python", "snakemake", "numpy", "scikit-learn")


def _named(method: Method, names: dict[str, str]) -> str:
    options = "; ".join(
        f"{key} = {', '.join(map(str, value)) if isinstance(value, list) else value}"
        for key, value in method.options.items()
    )
    return names.get(method.method, method.method) + (f" ({options})" if options else "")


def _reads(results: Results) -> Iterator[str]:
    config, orders = results.config, results.table("mapping/orders.tsv")
    reads, mapping = config.reads, config.mapping
    libraries = results.table("qc/libraries.tsv")
    layouts = [layout for layout in libraries["layout"].unique() if layout]
    inferred = ", inferred from the reads" if (libraries["basis"] == "inferred").all() else ""
    quality = f", low-quality 3' ends (below Q{reads.quality_cutoff}) were removed" if reads.quality_cutoff else ""
    layout = f" (layout: {'; or '.join(layouts)}{inferred})" if layouts else ""
    yield f"Reads were trimmed{layout}{quality}, and inserts shorter than {reads.min_length} nt were discarded."
    if libraries["umi_duplicate"].any():
        corrected = ", allowing for sequencing errors and for UMIs shared by chance" * reads.correct_umis
        yield f"Reads that shared both insert and UMI were counted once{corrected}."
    order = orders.loc[orders["chosen"], "order"].iloc[0].split(",")
    how = "the first class that it matched in the fixed order"
    if mapping.order == "auto":
        how = (
            "the class with the fewest mismatches and the most support from other reads, with ties settled in the order"
        )
    yield (
        f"Each distinct insert was matched to the sense strand of the reference without gaps and with at most "
        f"{mapping.mismatches} mismatch{'' if mapping.mismatches == 1 else 'es'}, fewer where a short insert would "
        f"fit by chance. It was given to {how} {', '.join(order)}."
    )
    if mapping.genome:
        yield f"Inserts that matched no class were mapped to the genome ({mapping.genome.name}) with bowtie."
    yield (
        f"Peaks were called without labels where reads reached {config.peaks.fold:g} times the local background, and "
        f"kept if at least {config.peaks.recurrence:.0%} of samples supported them."
    )
    yield f"The features analysed were {MATRICES[config.features]}."


def _quality(results: Results) -> Iterator[str]:
    qc, named = results.qc, results.config.qc
    excluded = int((qc["verdict"] == "exclude").sum())
    overridden = len(named.exclude) + len(named.keep)
    by_hand = f" (the config decided {overridden} by name)" if overridden else ""
    yield f"Quality control, blind to the groups, excluded {excluded or 'none'} of the {len(qc)} samples{by_hand}."
    if qc["haemolysis"].notna().any():
        yield "Haemolysis was scored with the DraculR signature (Smith et al. 2022)."


def _filter(config: Config) -> Iterator[str]:
    least = config.filter.min_reads
    if config.already_normalized:
        detected = "were not zero" if least is None else f"reached {least:g}"
    else:
        detected = f"had at least {DEFAULT_MIN_READS if least is None else least:g} reads"
    if least != 0:
        share = config.filter.min_fraction
        rare = ", or in half as many as the smallest class holds" if share is None else ""
        share = USUAL_FRACTION if share is None else share
        yield f"Features were kept if they {detected} in {share:.0%} or more of training samples{rare}."


def _normalization(config: Config, has_batches: bool) -> Iterator[str]:
    logged = f" and log2-transformed with a pseudocount of {config.pseudocount:g}" if config.log_transform else ""
    if config.already_normalized:
        unless = ", unless they were logarithms already" if config.log_transform == "auto" else ""
        yield f"Values were taken as already normalised{logged}{unless}."
    else:
        yield f"Counts were normalised by {_named(config.normalization, NORMALIZERS)}{logged}."
    remover = config.batch_removal.method
    if remover == "none" or (remover in ("combat", "limma") and not has_batches):
        yield "No batch correction was applied."
    else:
        removed = "Batch effects were" if remover in ("combat", "limma") else "Unwanted variation was"
        yield f"{removed} removed by {_named(config.batch_removal, BATCH_REMOVERS)}."
    yield f"Features were then {SCALINGS[config.scaling]}."


def _shortlister(selector: Method) -> str:
    reach = method_class(SELECTORS, selector.method).reach
    return _named(selector, MODELS) + (f" (taking {reach} more than the panel's size)" if reach else "")


def _selection(config: Config) -> Iterator[str]:
    selection = config.selection
    draws = f"{selection.resampling.replace('_', '-')} resamples"
    if selection.resampling != "bootstrap":
        draws += f" that each left out {selection.leave_out:.0%} of subjects"
    among = " among those raised in cases" if selection.upregulated_only else ""
    selectors = joined(_shortlister(selector) for selector in selection.selectors)
    yield f"In each of {selection.resamples} stratified {draws}, features were shortlisted{among} by {selectors}."
    if selection.prior.markers or selection.prior.cohorts:
        prior = {"known markers": len(selection.prior.markers), "earlier cohorts": len(selection.prior.cohorts)}
        yield f"Prior relevance came from {joined(f'{name} (n = {count})' for name, count in prior.items() if count)}."
    if selection.duplicate_correlation:
        yield f"Of features correlated at {selection.duplicate_correlation:g} or more, one stood for the rest."
    size = (
        f"its size (at most {selection.max_size}) chosen by inner cross-validation"
        if selection.size == "auto"
        else f"of at most {selection.size} markers"
    )
    yield (
        f"The panel, {size}, came from features shortlisted in more than {selection.recurrence:.0%} of resamples "
        f"(or most often, where the votes were split), and the final model was {_named(selection.classifier, MODELS)}."
    )
    if fdr := applied_fdr(selection.fdr, [each.method for each in selection.selectors]):
        yield f"A marker much weaker than the best also had to pass an F test, at a false discovery rate of {fdr:g}."
    if any(contrast.outcome for contrast in config.contrasts.values()):
        yield "A continuous outcome used each method's regression form, and concordance in place of the AUC."


def _evaluation(config: Config) -> Iterator[str]:
    evaluation = config.evaluation
    repeats = f", repeated {evaluation.repeats} times" if evaluation.repeats > 1 else ""
    yield (
        f"Performance was estimated by nested {evaluation.folds}-fold cross-validation{repeats} (seed {config.seed}): "
        "filtering, normalisation, any batch correction, selection and the model were fitted again on each training "
        "set, and no subject's samples were split between training and test."
    )
    yield f"Confounding was tested against {joined(['technical variables', *config.covariates])}."
    if evaluation.permutations:
        yield f"The p-value came from {evaluation.permutations} repeats with labels shuffled within batches."
    yield "No panel was validated in an independent cohort."


def methods_section(results: Results) -> Section:
    config, software = results.config, results.table("provenance/versions.tsv")
    versions = dict(zip(software["software"], software["version"], strict=True))
    others = joined(f"{name} {versions[name]}" for name in QUOTED_SOFTWARE if name in versions)
    opening = f"Data were analysed with exmark {versions['exmark']} ({others})."
    reads = list((long_rna.methods if config.assay == "long_rna" else _reads)(results)) if config.reference else []
    if config.microbes:
        reads.append(f"Leftover reads were classified with Kraken 2 (confidence {config.microbes.confidence}).")
    paragraphs = [[opening, *reads, *_quality(results)]]
    if config.contrasts:
        has_batches = len(results.batch_styles) > 1
        paragraphs.append(
            [*_filter(config), *_normalization(config, has_batches), *_selection(config), *_evaluation(config)]
        )
    columns = {"software": Column("Software"), "version": Column("Version")}
    caption = "provenance/ holds the whole config and the inputs' checksums."
    return Section(
        "Methods", [*map(" ".join, paragraphs), table_of(software, columns, "Versions", folded=True, caption=caption)]
    )
