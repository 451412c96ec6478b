"""A contrast's verdict, and what undermines it, in plain words."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import pandas as pd

from exmark.cohort.tables.names import listed
from exmark.evaluation.concordance import Estimate
from exmark.evaluation.confounding import Finding, keeps_margin
from exmark.evaluation.design import Design

Verdict = Literal["supported", "nothing_found", "confounded", "not_evaluated"]

SIGNIFICANT = 0.05
UNSTABLE_BELOW = 0.3
CONVERGED_BELOW = 1.1
_PLAIN_NAMES = {"depth": "sequencing depth", "platelet": "platelet RNA", "kit": "library kit"}


def without_fitting(design: Design, folds: int) -> tuple[Verdict, str]:
    """The verdict on a contrast that cannot be fitted."""
    if design.batch_is_class:
        return "confounded", (
            "Confounded: no batch holds more than one "
            f"{'value of the outcome' if design.kind == 'continuous' else 'class'}, so a difference between batches "
            "cannot be told from biology. No markers are listed; batch_table.tsv shows the design. Process samples of "
            "each kind together in the same batches."
        )
    return "not_evaluated", f"Not evaluated: {design.shortfall(folds) or 'no fold holds two different labels.'}"


def judge(
    design: Design, markers: int, nested: Estimate, findings: Sequence[Finding], permutation: Mapping[str, Any] | None
) -> tuple[Verdict, str]:
    """Confounding, if there is any, opens the summary."""
    measure = "concordance index" if design.kind == "continuous" else "AUC"
    result = f"a nested {measure} of {_with_interval(nested.auc, nested.interval)}"
    linked = [finding for finding in findings if finding.associated]
    caution = f"{_link(design, linked)}. " if linked else ""
    unsupported = " The listed features are not supported as markers." if markers else ""
    if nested.interval[0] <= 0.5:
        return "nothing_found", f"{caution}Nothing was found: {result} is no better than chance.{unsupported}"
    if culprits := [finding for finding in linked if finding.explains_signal]:
        lost = "; ".join(_matched(finding, nested.auc) for finding in culprits)
        return "confounded", (
            f"Confounded. {caution}The search reached {result}, but {lost}, so the signal cannot be credited to the "
            f"markers.{unsupported}"
        )
    # Too few permutations cannot reach significance, and so say nothing.
    if permutation and permutation["p_value"] > SIGNIFICANT >= 1 / (permutation["permutations"] + 1):
        return "confounded" if linked else "nothing_found", (
            f"{caution}The search reached {result}, but labels shuffled within batches often do as well "
            f"(p = {permutation['p_value']:.2g}).{unsupported}"
        )
    if not markers:
        return "nothing_found", (
            f"{caution}No feature was picked often enough to enter a panel, although panels from subsets of the "
            f"samples reached {result}. The signal may be spread over many features; see frequencies.tsv."
        )
    goal = f"predicts {design.labels[0]}" if design.kind == "continuous" else _separates(design.labels)
    holds = _how_it_holds(linked)
    return "supported", f"{caution}A panel of {markers} marker{'s' * (markers != 1)} {goal} with {result}.{holds}"


def confounding_warnings(design: Design, findings: Sequence[Finding]) -> Iterator[str]:
    for finding in findings:
        if finding.associated:
            matched = f"; {_matched(finding)}" if finding.matched or finding.explains_signal else ""
            yield f"{_link(design, [finding])} (strength {finding.strength:.2f}, p = {finding.p_value:.1g}){matched}."


def qc_warnings(design: Design) -> Iterator[str]:
    if design.excluded:
        lost = Counter(member.group for member in design.excluded)
        sizes = lost + Counter(member.group for member in design.members)
        shares = ", ".join(f"{lost[group]} of {size} {group}".strip() for group, size in sizes.items())
        yield f"QC excluded {shares} samples: {listed(member.name for member in design.excluded)}."
    if design.twins:
        yield f"Near-identical samples were kept in one fold, as if from one subject: {listed(design.twins)}."


def panel_warnings(figures: Mapping[str, Any], empty_folds: int) -> Iterator[str]:
    """Caveats on a panel that did better than chance."""
    settings = {"leave_one_batch_out": "In batches left out of training", "qpcr": "Normalised by reference RNAs alone"}
    for key, setting in settings.items():
        if (result := figures[key]) and result["interval"] and result["interval"][0] <= 0.5:
            yield f"{setting}, the AUC is {_with_interval(result['auc'], result['interval'])}, which may be chance."
    if (gain := figures["covariate_gain"]) and gain["gain_interval"][0] <= 0:
        yield (
            f"The panel may add nothing to {_joined(gain['covariates'])}: the gain in AUC is "
            f"{_with_interval(gain['gain'], gain['gain_interval'])}."
        )
    if (stability := figures["stability"]) is not None and stability < UNSTABLE_BELOW:
        yield f"The panel changes much from fold to fold (stability {stability:.2f}); other markers may do as well."
    if empty_folds:
        yield f"The panel was empty in {empty_folds} of the folds, which count as an AUC of 0.5."


def marker_warnings(biomarkers: pd.DataFrame) -> Iterator[str]:
    flags = Counter(flag for cell in biomarkers["flags"] for flag in cell.split(";") if flag)
    if flags:
        tracked = _joined([f"{_PLAIN_NAMES.get(flag, flag)} ({count})" for flag, count in flags.most_common()])
        yield f"Within classes, some markers track {tracked}; see `flags` in biomarkers.tsv."
    if (biomarkers.filter(regex="rhat$") > CONVERGED_BELOW).any(axis=None):
        yield f"The sampler has not converged for some markers (rhat above {CONVERGED_BELOW}); give it more sweeps."


def _how_it_holds(linked: Sequence[Finding]) -> str:
    if not linked:
        return ""
    matched = f"between samples matched on {'it' if len(linked) == 1 else 'each'}"
    if all(finding.matched and finding.matched.interval[0] > 0.5 for finding in linked):
        return f" The signal remains {matched}."
    return f" The signal seems to remain {matched}, but they are too few to be sure."


def _name(finding: Finding) -> str:
    return _PLAIN_NAMES.get(finding.name, finding.name) if finding.kind == "technical" else finding.name


def _link(design: Design, findings: Sequence[Finding]) -> str:
    what = "The outcome is" if design.kind == "continuous" else "The classes are"
    return f"{what} confounded with {_joined(list(dict.fromkeys(map(_name, findings))))}"


def _matched(finding: Finding, unmatched_auc: float = 1) -> str:
    if finding.matched is None:
        return f"no samples with different labels could be matched on {_name(finding)}"
    result = _with_interval(finding.matched.auc, finding.matched.interval)
    if finding.explains_signal and keeps_margin(finding.matched.auc, unmatched_auc):
        return f"too few samples can be matched on {_name(finding)} to rule it out: their AUC is {result}"
    return f"between samples matched on {_name(finding)} the AUC is {result}"


def _separates(labels: Sequence[str]) -> str:
    return f"tells {labels[1]} from {labels[0]}" if len(labels) == 2 else f"tells {_joined(labels)} apart"


def _joined(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _with_interval(value: float, interval: Sequence[float]) -> str:
    return f"{value:.2f} (95% interval {interval[0]:.2f} to {interval[1]:.2f})"
