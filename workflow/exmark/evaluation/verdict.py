"""A contrast's verdict, and what undermines it, in plain words."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from exmark.cohort.outcomes.base import Outcome
from exmark.cohort.study import Study
from exmark.cohort.tables.names import listed
from exmark.evaluation.confounding import keeps_margin
from exmark.evaluation.figures import Confounding, Estimate, Finding, Performance, Permutation, Verdict
from exmark.words import counted, joined, with_interval

SIGNIFICANT = 0.05
UNSTABLE_BELOW = 0.3
CONVERGED_BELOW = 1.1
SUSPECT = {"reagent contaminant": "are known reagent contaminants", "blanks": "are found in the blanks"}
PLAIN_NAMES = {
    "dna_share": "DNA contamination",
    "depth": "sequencing depth",
    "platelet": "platelet RNA",
    "kit": "library kit",
}


def without_fitting(study: Study, folds: int) -> tuple[Verdict, str]:
    """The verdict on a contrast that cannot be fitted."""
    if study.batch_is_class:
        return "confounded", (
            f"Confounded: no batch holds more than one {study.outcome.unit}, so a difference between batches cannot be "
            "told from biology. No markers are listed; batch_table.tsv shows the design. Process samples of each kind "
            "together in the same batches."
        )
    return "not_evaluated", f"Not evaluated: {study.shortfall(folds) or 'no fold holds two different labels.'}"


def judge(
    outcome: Outcome, markers: int, nested: Estimate, confounding: Confounding, permutation: Permutation | None
) -> tuple[Verdict, str]:
    """The result opens the summary, and what qualifies it follows."""
    result = f"a nested {outcome.measure} of {with_interval(nested.auc, nested.interval)}"
    linked = [finding for finding in confounding.variables if finding.associated]
    caution = f" {link(outcome, linked)}." if linked else ""
    unsupported = " The listed features are not supported as markers." if markers else ""
    if nested.interval[0] <= 0.5:
        return "nothing_found", f"Nothing was found: {result} is no better than chance.{caution}{unsupported}"
    if culprits := [finding for finding in linked if finding.explains_signal]:
        lost = "; ".join(_matched(finding, nested.auc) for finding in culprits)
        return "confounded", (
            f"Confounded.{caution} The search reached {result}, but {lost}, so the signal cannot be credited to the "
            f"markers.{unsupported}"
        )
    # Too few permutations cannot reach significance, and so say nothing.
    if permutation and permutation.p_value > SIGNIFICANT >= 1 / (permutation.permutations + 1):
        return "confounded" if linked else "nothing_found", (
            f"The search reached {result}, but labels shuffled within batches often do as well "
            f"(p = {permutation.p_value:.2g}).{caution}{unsupported}"
        )
    if not markers:
        return "nothing_found", (
            "No feature was picked often enough to enter a panel, although panels from subsets of the samples reached "
            f"{result}. The signal may be spread over many features; see frequencies.tsv.{caution}"
        )
    claim = f"A panel of {counted(markers, 'marker')} {outcome.goal} with {result}."
    return "supported", claim + how_it_holds(outcome, linked) + not_checked(confounding)


def how_it_holds(outcome: Outcome, linked: Sequence[Finding]) -> str:
    if not linked:
        return ""
    matched = f"between samples matched on {'it' if len(linked) == 1 else 'each'}"
    if all(finding.matched and finding.matched.interval[0] > 0.5 for finding in linked):
        return f" {link(outcome, linked)}, but the signal remains {matched}."
    return f" {link(outcome, linked)}. The signal seems to remain {matched}, but they are too few to be sure."


def not_checked(confounding: Confounding) -> str:
    names = [PLAIN_NAMES.get(name, name) for name in confounding.not_checked]
    return f" Not checked as {'a confounder' if len(names) == 1 else 'confounders'}: {joined(names)}." if names else ""


def confounding_warnings(outcome: Outcome, findings: Sequence[Finding]) -> Iterator[str]:
    for finding in findings:
        if finding.associated:
            matched = f"; {_matched(finding)}" if finding.matched or finding.explains_signal else ""
            yield f"{link(outcome, [finding])} (strength {finding.strength:.2f}, p = {finding.p_value:.1g}){matched}."


def qc_warnings(study: Study) -> Iterator[str]:
    samples = study.samples
    if len(study.excluded):
        lost = Counter(study.excluded["group"])
        sizes = lost + Counter(samples["group"])
        shares = ", ".join(f"{lost[group]} of {size} {group}".strip() for group, size in sizes.items())
        yield f"QC excluded {shares} samples: {listed(study.excluded.index)}."
    stated = samples["subject"].mask(samples["subject"] == "", samples.index.to_series())
    if (twins := stated.groupby(study.subjects).transform("nunique") > 1).any():
        yield f"Near-identical samples were kept in one fold, as if from one subject: {listed(samples.index[twins])}."


def panel_warnings(figures: Performance, empty_folds: int) -> Iterator[str]:
    """Caveats on a panel that did better than chance."""
    for result, setting in (
        (figures.leave_one_batch_out, "In batches left out of training"),
        (figures.qpcr, "Normalised by reference RNAs alone"),
    ):
        if result and result.interval[0] <= 0.5:
            yield f"{setting}, the AUC is {with_interval(result.auc, result.interval)}, which may be chance."
    if (gain := figures.covariate_gain) and gain.gain_interval[0] <= 0:
        yield (
            f"The panel may add nothing to {joined(gain.covariates)}: the gain in AUC is "
            f"{with_interval(gain.gain, gain.gain_interval)}."
        )
    if (stability := figures.stability) is not None and stability < UNSTABLE_BELOW:
        yield f"The panel changes much from fold to fold (stability {stability:.2f}); other markers may do as well."
    if empty_folds:
        yield f"The panel was empty in {empty_folds} of the folds, which count as an AUC of 0.5."


def marker_warnings(biomarkers: pd.DataFrame) -> Iterator[str]:
    flags = Counter(flag for cell in biomarkers["flags"] for flag in cell.split(";") if flag)
    if suspects := [f"{SUSPECT[flag]} ({flags.pop(flag)})" for flag in SUSPECT if flag in flags]:
        yield f"Some markers {joined(suspects)}, so they may come from the laboratory."
    if flags:
        tracked = joined(f"{PLAIN_NAMES.get(flag, flag)} ({count})" for flag, count in flags.most_common())
        yield f"Within classes, some markers track {tracked}; see `flags` in biomarkers.tsv."
    if "recurred" in biomarkers:
        yield (
            "Some markers did not recur in enough resamples, and are listed for having the most votes; see `recurred` "
            "in biomarkers.tsv. Other features may do as well."
        )
    if (biomarkers.filter(regex="rhat$") > CONVERGED_BELOW).any(axis=None):
        yield f"The sampler has not converged for some markers (rhat above {CONVERGED_BELOW}); give it more sweeps."


def plain_name(finding: Finding) -> str:
    return PLAIN_NAMES.get(finding.name, finding.name) if finding.kind == "technical" else finding.name


def link(outcome: Outcome, findings: Sequence[Finding]) -> str:
    return f"{outcome.as_subject} confounded with {joined(dict.fromkeys(map(plain_name, findings)))}"


def _matched(finding: Finding, unmatched_auc: float = 1) -> str:
    name = plain_name(finding)
    if finding.matched is None:
        return f"no samples with different labels could be matched on {name}"
    result = with_interval(finding.matched.auc, finding.matched.interval)
    if finding.explains_signal and keeps_margin(finding.matched.auc, unmatched_auc):
        return f"too few samples can be matched on {name} to rule it out: their AUC is {result}"
    return f"between samples matched on {name} the AUC is {result}"
