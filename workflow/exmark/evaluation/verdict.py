"""A contrast's verdict, and what undermines it, in plain words."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from exmark.cohort.outcomes.base import Outcome
from exmark.cohort.study import Study, stated_subjects
from exmark.cohort.tables.names import listed
from exmark.evaluation.confounding import keeps_margin
from exmark.evaluation.figures import (
    Adjusted,
    Confounding,
    Estimate,
    Finding,
    Interval,
    LeftOutBatches,
    LeftOutCohorts,
    Performance,
    Permutation,
    Replication,
    ValidationFigures,
    Verdict,
)
from exmark.evaluation.plain_names import PLAIN_NAMES, plain_name
from exmark.words import counted, joined, with_interval

SIGNIFICANT = 0.05
UNSTABLE_BELOW = 0.3
CONVERGED_BELOW = 1.1
SUSPECT = {"reagent contaminant": "are known reagent contaminants", "blanks": "are found in the blanks"}


def without_fitting(study: Study, folds: int) -> tuple[Verdict, str]:
    """The verdict on a contrast that cannot be fitted."""
    if study.batch_is_class:
        return "confounded", (
            f"Confounded: no batch holds more than one {study.outcome.unit}, so a difference between batches cannot be "
            "told from biology. No markers are listed; batch_table.tsv shows the design. Process samples of each kind "
            "together in the same batches."
        )
    return "not_evaluated", f"Not evaluated: {study.shortfall(folds) or 'no fold holds two different labels.'}"


@dataclass(frozen=True)
class Evidence:
    """Everything that bears on one model's verdict. `confounding` is from the furthest held-out scores."""

    nested: Estimate
    confounding: Confounding
    batches: LeftOutBatches | None = None
    cohorts: LeftOutCohorts | None = None
    validation: Mapping[str, ValidationFigures] = field(default_factory=dict)
    permutation: Permutation | None = None
    adjusted: Adjusted | None = None


class Judgement(NamedTuple):
    verdict: Verdict
    replication: Replication
    summary: str


def judge(outcome: Outcome, markers: int, evidence: Evidence, subject: str = "") -> Judgement:
    """The furthest test decides: a validation cohort or cohorts left out, then batches left out, then folds.

    `subject` names a model that is not the search's own panel.
    """
    nested, cohorts, confounding = evidence.nested, evidence.cohorts, evidence.confounding
    auc, interval = (cohorts.auc, cohorts.auc_interval) if cohorts else (nested.auc, nested.interval)
    result = f"a nested {outcome.measure} of {with_interval(nested.auc, nested.interval)}"
    if cohorts:
        result = (
            f"a mean {outcome.measure} of {with_interval(auc, interval)} in {counted(len(cohorts.cohorts), 'cohort')}"
            f", each left out of training in turn, and a nested {nested.auc:.2f} when they are mixed"
        )
    tested = bool(cohorts or evidence.validation)
    result += "" if tested else " in this cohort; not yet replicated"
    linked = [finding for finding in confounding.variables if finding.associated]
    caution = f" {link(outcome, linked)}." if linked else ""
    validations = "".join(_in_cohort(title, figures, confounding) for title, figures in evidence.validation.items())
    searched, panel = subject or "The search", subject or f"A panel of {counted(markers, 'marker')}"

    def refused(decision: Verdict, summary: str) -> Judgement:
        unsupported = " The listed features are not supported as markers." if markers and not subject else ""
        return Judgement(decision, "not_replicated" if tested else "not_tested", summary + validations + unsupported)

    if interval[0] <= 0.5 < nested.interval[0]:
        return refused("not_replicated", f"Not replicated. {searched} reached {result}.{reversal(interval)}")
    if interval[0] <= 0.5:
        return refused(
            "nothing_found",
            f"Nothing was found. {searched} reached {result}. That cannot be told from "
            f"chance.{reversal(interval)}{caution}",
        )
    if culprits := [finding for finding in linked if finding.explains_signal]:
        own = evidence.adjusted.markers_alone.auc if evidence.adjusted and not cohorts else auc
        lost = "; ".join(_matched(outcome, finding, own) for finding in culprits)
        lost = f"the markers alone reach {own:.2f}, and {lost}" if own != auc else lost
        return refused(
            "confounded",
            f"Confounded.{caution} {searched} reached {result}. But {lost}, so the signal cannot be credited to the "
            "markers.",
        )
    # Too few permutations cannot reach significance, and so say nothing.
    if (shuffled := evidence.permutation) and shuffled.p_value > SIGNIFICANT >= 1 / (shuffled.permutations + 1):
        cause = f"But labels shuffled within batches often do as well (p = {shuffled.p_value:.2g})."
        return refused("confounded" if linked else "nothing_found", f"{searched} reached {result}. {cause}{caution}")
    if (batches := evidence.batches) and batches.interval[0] <= 0.5 and batches.interval[1] < nested.auc:
        elsewhere = (
            f"in batches left out of training the {outcome.measure} is {with_interval(batches.auc, batches.interval)}"
        )
        return refused(
            "not_replicated",
            f"The list fails in new batches: {elsewhere}.{reversal(batches.interval)} {searched} reached {result}.",
        )
    if (adjusted := evidence.adjusted) and not adjusted.markers_add:
        alone = f"alone reach {adjusted.clinical_alone.auc:.2f}, and no markers were shown to add to that"
        return refused(
            "nothing_found",
            f"Nothing was found: the clinical columns ({joined(adjusted.columns)}) {alone}. Together they reached "
            f"{result}.",
        )
    if not markers:
        return refused(
            "nothing_found",
            "No feature was picked often enough to enter a panel, although panels from subsets of the samples reached "
            f"{result}. The signal may be spread over many features; see frequencies.tsv.{caution}",
        )
    panel += f", with {joined(adjusted.columns)}," if adjusted else ""
    claim = f"{panel} {outcome.goal} with {result}."
    if any(figures.verdict != "confirmed" for figures in evidence.validation.values()):
        return refused("not_replicated", f"Not replicated. {searched} reached {result}.")
    if adjusted:
        claim += f" The clinical columns alone reach {adjusted.clinical_alone.auc:.2f}."
    caveats = how_it_holds(outcome, linked) + not_checked(confounding)
    return Judgement("supported", "replicated" if tested else "not_tested", claim + validations + caveats)


def _in_cohort(title: str, figures: ValidationFigures, confounding: Confounding) -> str:
    """A validation's summary as part of a longer one, which says for itself what was not checked."""
    summary = figures.summary.removesuffix(not_checked(confounding)).replace("The panel", "The locked model")
    return f" {summary.replace('this cohort', title)}"


def reversal(interval: Interval) -> str:
    if interval[1] >= 0.5:
        return ""
    return " The result is reversed, being well below 0.5: check that the labels are the right way round."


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
            matched = f"; {_matched(outcome, finding)}" if finding.matched or finding.explains_signal else ""
            yield f"{link(outcome, [finding])} (strength {finding.strength:.2f}, p = {finding.p_value:.1g}){matched}."


def qc_warnings(study: Study) -> Iterator[str]:
    samples = study.samples
    if len(study.excluded):
        lost = Counter(study.excluded["group"])
        sizes = lost + Counter(samples["group"])
        shares = ", ".join(f"{lost[group]} of {size} {group}".strip() for group, size in sizes.items())
        yield f"QC excluded {shares} samples: {listed(study.excluded.index)}."
    if (twins := stated_subjects(samples).groupby(study.subjects).transform("nunique") > 1).any():
        yield f"Near-identical samples were kept in one fold, as if from one subject: {listed(samples.index[twins])}."


def cohort_warnings(study: Study, cohorts: LeftOutCohorts | None) -> Iterator[str]:
    samples = study.samples
    if "cluster" in samples and (apart := samples["cluster"] == "apart").any():
        yield (
            f"{apart.sum()} samples form a cluster that no batch explains. It was tested as a confounder, and may sway "
            f"their scores: {listed(samples.index[apart])}."
        )
    for one in cohorts.cohorts if cohorts else ():
        if reversal(one.auc_interval):
            yield (
                f"In {one.cohort}, the {study.outcome.measure} is "
                f"{with_interval(one.auc, one.auc_interval)}.{reversal(one.auc_interval)}"
            )
    if study.cohorts is not None and (
        untested := set(study.cohorts) - {one.cohort for one in (cohorts.cohorts if cohorts else ())}
    ):
        yield (
            "These cohorts could not be left out, having one class or leaving too few to train on: "
            f"{listed(sorted(untested))}."
        )


def panel_warnings(figures: Performance, measure: str, empty_folds: int) -> Iterator[str]:
    """Caveats on a panel that did better than chance."""
    for result, setting in (
        (figures.leave_one_batch_out, "In batches left out of training"),
        (figures.qpcr, "Normalised by reference RNAs alone"),
    ):
        if result and result.interval[0] <= 0.5:
            yield f"{setting}, the {measure} is {with_interval(result.auc, result.interval)}, which may be chance."
    if (gain := figures.covariate_gain) and gain.gain_interval[0] <= 0:
        yield (
            f"The list may add nothing to {joined(gain.covariates)}: the gain in {measure} is "
            f"{with_interval(gain.gain, gain.gain_interval)}."
        )
    if (stability := figures.stability) is not None and stability < UNSTABLE_BELOW:
        yield f"The list changes much from fold to fold (stability {stability:.2f}); other features may do as well."
    if empty_folds:
        yield f"The list was empty in {empty_folds} of the folds, which count as 0.5."


def marker_warnings(biomarkers: pd.DataFrame) -> Iterator[str]:
    flags = Counter(flag for cell in biomarkers["flags"] for flag in cell.split(";") if flag)
    if suspects := [f"{SUSPECT[flag]} ({flags.pop(flag)})" for flag in SUSPECT if flag in flags]:
        yield f"Some markers {joined(suspects)}, so they may come from the laboratory."
    if scarce := flags.pop("scarce", 0):
        yield (
            f"Scarce markers, which an assay may not detect: {scarce}. To choose among abundant ones, set `assayable`."
        )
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


def link(outcome: Outcome, findings: Sequence[Finding]) -> str:
    return f"{outcome.as_subject} linked to {joined(dict.fromkeys(map(plain_name, findings)))}"


def _matched(outcome: Outcome, finding: Finding, unmatched_auc: float = 1) -> str:
    name = plain_name(finding)
    if finding.matched is None:
        return f"no samples with different labels could be matched on {name}"
    result = with_interval(finding.matched.auc, finding.matched.interval)
    if finding.explains_signal and keeps_margin(finding.matched.auc, unmatched_auc):
        return f"too few samples can be matched on {name} to rule it out: their {outcome.measure} is {result}"
    return f"between samples matched on {name} the {outcome.measure} is {result}"
