"""Other models on the same samples: the signature, named panels, the clinical columns, and the confounders alone."""

from collections.abc import Iterator
from typing import Any

from exmark.evaluation.figures import Comparison, Headline, Performance, Rival
from exmark.evaluation.plain_names import PLAIN_NAMES, plain_name
from exmark.report.blocks import Block, Cell, Column, Table, listing, spanned
from exmark.report.findings import MEASURES, outcome
from exmark.report.in_use import ratio_text
from exmark.words import counted, joined


def _row(name: str, detail: str, other: Comparison) -> list[Any]:
    row = [
        Cell(name, detail),
        spanned(other.auc, other.auc_interval),
        spanned(other.difference, other.difference_interval, "+z.2f"),
    ]
    return [*row, *(_further(other) if isinstance(other, Rival) else ["", "", ""])]


def _further(model: Rival | Performance) -> list[Any]:
    cohorts = model.leave_one_cohort_out
    return [
        spanned(cohorts.auc, cohorts.auc_interval) if cohorts else "",
        "; ".join(f"{title}: {spanned(one.auc, one.auc_interval)}" for title, one in model.validation.items()),
        outcome(model.verdict),
    ]


def _rows(performance: Performance) -> Iterator[list[Any]]:
    def plain(name: str, auc: float, difference: str = "") -> list[Any]:
        return [name, spanned(auc, None), difference, "", "", ""]

    adjusted, gain = performance.adjusted, performance.covariate_gain
    held = counted(len(performance.panel), "feature") + (f", with {joined(adjusted.columns)}" if adjusted else "")
    yield [Cell("This list", held), spanned(performance.auc, performance.auc_interval), "", *_further(performance)]
    if adjusted:
        yield _row("Clinical columns alone", joined(adjusted.columns), adjusted.clinical_alone)
        yield _row("Markers alone", "", adjusted.markers_alone)
    if signature := performance.signature:
        yield _row("Signature", f"{counted(signature.features, 'feature')}; signature.json", signature)
    for name, panel in performance.panels.items():
        yield _row(name, f"{counted(panel.features, 'feature')}; panels/{name}.json", panel)
    if performance.unrestricted:
        yield _row("Unrestricted list", "Chosen from all features", performance.unrestricted)
    if gain:
        yield plain(f"{joined(gain.covariates)} alone", gain.covariates_auc)
        yield plain(f"This list with {joined(gain.covariates)}", gain.combined_auc)
    if "pca" in (baselines := performance.baselines or {}):
        yield plain("Principal components", baselines["pca"])


def _cost(subject: str, other: Comparison, measure: str) -> str:
    """What `subject` gives up against the other model."""
    low, high = other.difference_interval
    if low > 0:
        return f"{subject} costs {spanned(other.difference, (low, high))} of {measure}."
    if high < 0:
        return f"{subject} costs nothing: it does better, by {-other.difference:.2f}."
    return f"{subject} has no clear cost: the loss of {measure} is {spanned(other.difference, (low, high))}."


def comparison_blocks(performance: Performance) -> Iterator[Block]:
    measure, sentences = MEASURES[performance.kind], []
    if signature := performance.signature:
        sentences.append("The signature is a model of all the features, for a lab that will measure them all.")
        if (ours := performance.leave_one_cohort_out) and (its := signature.leave_one_cohort_out):
            sentences.append(f"In cohorts left out, it reaches {its.auc:.2f} and the short list {ours.auc:.2f}.")
        elif signature.verdict != "supported":
            sentences.append("The evidence does not support it.")
        elif not performance.adjusted:
            sentences.append(_cost("Keeping to a short list", signature, measure))
    if performance.unrestricted:
        sentences.append(_cost("Keeping to what can be assayed", performance.unrestricted, measure))
    if (adjusted := performance.adjusted) and (ratio := adjusted.ratio):
        sentences.append(
            f"Adjusted for {joined(adjusted.columns)}, the {ratio.name} for a standard deviation of the "
            f"markers' score is {ratio_text(ratio)}, with p = {ratio.p_value:.2g}."
        )
    if gain := performance.covariate_gain:
        sentences.append(f"The list adds {spanned(gain.gain, gain.gain_interval)} to {joined(gain.covariates)}.")
    yield " ".join(sentences)
    headings = ["Model", f"Nested {measure}", "Difference from this list", "Cohorts left out", "Validation", "Verdict"]
    caption = (
        "Nested means that every step was repeated without the samples being scored. All models were scored on the "
        "same folds. Ranges are 95% intervals: a difference whose range holds zero may be chance."
    )
    yield listing(_rows(performance), list(map(Column, headings)), "Models compared", caption=caption)


def confounder_table(found: Headline) -> Table:
    confounding, measure = found.confounding, MEASURES[found.kind]
    rows: list[tuple[Any, ...]] = [
        (
            plain_name(one),
            "Could explain the result" if one.explains_signal else "Linked" if one.associated else "No clear link",
            one.strength,
            one.p_value,
            one.auc_alone,
            spanned(one.matched.auc, one.matched.interval) if one.matched else "",
        )
        for one in confounding.variables
    ]
    rows += [(PLAIN_NAMES.get(name, name), "Not checked", None, None, None, "") for name in confounding.not_checked]
    columns = [
        *(Column("Variable"), Column("With the outcome"), Column("Strength", ".2f"), Column("p", ".1g")),
        *(Column(f"{measure} of it alone", ".2f"), Column("The markers, when matched on it")),
    ]
    caption = (
        "A confounder is something other than the outcome that the markers might be measuring. Strength runs from 0, "
        "no link, to 1. A variable is not checked when the samples do not give it."
    )
    return listing(rows, columns, "Possible confounders", caption=caption)


def batch_table(performance: Performance) -> Table:
    crossed, labels = performance.confounding.batch_table, list(performance.samples)
    left_out = performance.leave_one_batch_out
    aucs = {one.batch: one.auc for one in left_out.batches} if left_out else {}
    rows = [[batch, *(sizes.get(label, 0) for label in labels), aucs.get(batch)] for batch, sizes in crossed.items()]
    sizes = [Column(label if len(labels) > 1 else "Samples", "d") for label in labels]
    columns = [Column("Batch"), *sizes, Column(f"{MEASURES[performance.kind]} when left out", ".2f")]
    return listing(rows if len(rows) > 1 else [], columns, "Samples in each batch", half_width=True)
