"""Each contrast's result in plain words: its verdict, the test that decided it, and what to do next."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from exmark.cohort.outcomes.metrics import Metrics
from exmark.evaluation.figures import Headline, Interval, Performance
from exmark.evaluation.plain_names import plain_name
from exmark.report.blocks import Cell, Column, Figure, Section, Verdict, listing, spanned
from exmark.words import joined

OUTCOMES = {
    "supported": ("Supported", "good"),
    "confirmed": ("Confirmed", "good"),
    "nothing_found": ("Nothing found", "neutral"),
    "not_evaluated": ("Not evaluated", "neutral"),
    "not_confirmed": ("Not confirmed", "bad"),
    "not_replicated": ("Not replicated", "bad"),
    "confounded": ("Confounded", "bad"),
}
MEASURES = {"binary": "AUC", "multiclass": "AUC", "continuous": "Concordance", "survival": "Harrell's C"}
GRADES = {0.9: "excellent", 0.8: "good", 0.7: "fair", 0: "weak"}
MEANINGS = {
    "binary": "The AUC is the chance that a case scores above a control.",
    "multiclass": "With several classes, the AUC is the mean over each pair of them.",
    "continuous": "Concordance is the chance that the higher of two values is predicted higher.",
    "survival": "Harrell's C is the chance that, of two people, the one with the earlier event scores higher.",
}
SCALE = (
    "0.5 is a coin toss and 1 is perfect. As a rough guide, 0.7 is fair, 0.8 good and 0.9 excellent. The range in "
    "brackets is the 95% interval: the values that these samples cannot rule out."
)
HELD_OUT = (
    "Held-out samples took no part in choosing or fitting the markers that scored them. A figure from such samples of "
    "the same cohort is called nested. Only another cohort can show that a result replicates."
)
CONFOUNDED = "Confounded means that something else, such as the batch, could explain the result."
NO_CONTRAST = "No markers were sought, because the config names no contrast. Add one under `contrasts`."


class Test(NamedTuple):
    auc: float
    interval: Interval
    held_out: str


def tests_of(performance: Performance) -> Iterator[Test]:
    """Those that decided the verdict, the furthest first."""
    for title, one in performance.validation.items():
        if one.auc is not None and one.auc_interval:
            yield Test(one.auc, one.auc_interval, f"Validation cohort {title}")
    if cohorts := performance.leave_one_cohort_out:
        yield Test(cohorts.auc, cohorts.auc_interval, f"Each of {len(cohorts.cohorts)} cohorts in turn")
    elif performance.auc is not None and performance.auc_interval:
        batches = performance.leave_one_batch_out
        if batches and performance.verdict == "not_replicated" and batches.interval[0] <= 0.5:
            yield Test(batches.auc, batches.interval, "Each batch in turn")
        yield Test(performance.auc, performance.auc_interval, "Samples of this cohort")


def outcome(verdict: str, cautions: int = 0) -> Cell:
    words, tone = OUTCOMES[verdict]
    return Cell(f"{words}, with cautions", tone="doubtful") if tone == "good" and cautions else Cell(words, tone=tone)


def cautions(performance: Performance) -> list[str]:
    elsewhere = [title for title, one in performance.validation.items() if one.warnings]
    return [
        *performance.warnings,
        *(f"Validation cohort {title} has cautions of its own, below." for title in elsewhere),
    ]


def grade(auc: float, interval: Interval) -> str:
    likely, worst = (
        next(word for least, word in GRADES.items() if round(one, 2) >= least) for one in (auc, interval[0])
    )
    return likely if likely == worst else f"{likely}, but could be {worst}"


def sizes(found: Headline) -> str:
    parts = [f"{label} (n = {count})" for label, count in reversed(found.samples.items())]
    return " against ".join(parts) if len(parts) == 2 else ", ".join(reversed(parts))


def balanced(found: Headline) -> str:
    """The samples that would settle a confounded result."""
    linked = [one for one in found.confounding.variables if one.associated]
    names = [plain_name(one) for one in [one for one in linked if one.explains_signal] or linked]
    causes = "batch" if found.confounding.withheld or not names else joined(dict.fromkeys(names))
    return f"groups balanced for {causes}" if len(found.labels) > 1 else f"samples that are alike in {causes}"


def next_step(performance: Performance) -> str:
    if performance.verdict == "supported" and performance.replication == "replicated":
        return "Build an assay for these markers, and test it on the people whom it is meant for."
    if performance.verdict == "supported":
        # The second size is for the low end of the interval. The first alone would be too hopeful.
        plans = [f" Plan on {size.cases:,} cases and as many controls." for size in performance.validation_size[1:]]
        return f"Score a new cohort with the locked model.{''.join(plans)}"
    if performance.verdict == "confounded":
        return f"Order no assays yet. Repeat the study with {balanced(performance)}."
    if performance.verdict == "not_evaluated":
        return "Add samples, or ask a question that more of them can answer."
    if performance.signature and performance.signature.verdict == "supported" and not performance.adjusted:
        return "Do not use the short list. The signature of all features did hold: test signature.json on a new cohort."
    if performance.verdict == "not_replicated":
        return "Do not use this list. Check the labels, and look for what differs where it failed."
    return "Do not use this list. Add samples, or compare groups that differ more."


def _leading(performance: Performance, tests: list[Test]) -> Test | None:
    """The furthest test that failed, or else the furthest; of several validation cohorts, the worst."""
    failed = [test for test in tests if test.interval[0] <= 0.5]
    return failed[0] if failed else min(tests[: len(performance.validation) or 1], default=None)


def _judged(performance: Performance, test: Test) -> str:
    if performance.verdict == "confounded" and (technical := performance.technical_auc):
        return f"Technical variables alone reach {technical:.2f}"
    if test.interval[0] <= 0.5:
        return "Reversed" if test.interval[1] < 0.5 else "Could be chance"
    if adjusted := performance.adjusted:
        return f"With {joined(adjusted.columns)}; without markers, {adjusted.clinical_alone.auc:.2f} (nested)"
    return grade(test.auc, test.interval).capitalize() if performance.verdict == "supported" else ""


def section_title(contrast: str) -> str:
    return f"Contrast: {contrast}"


def findings_section(performances: Mapping[str, Performance]) -> Section:
    if not performances:
        return Section("Findings", [NO_CONTRAST])
    rows = []
    for name, one in performances.items():
        tests = list(tests_of(one))
        test = _leading(one, tests)
        others = "; ".join(f"{other.held_out}: {other.auc:.2f}" for other in tests if other is not test)
        replication = "Not yet replicated" if one.verdict == "supported" else ""
        rows.append(
            [
                Cell(name, sizes(one), link=section_title(name)),
                outcome(one.verdict, len(cautions(one))),
                Cell(f"{MEASURES[one.kind]} {spanned(test.auc, test.interval)}", _judged(one, test)) if test else "",
                Cell(test.held_out, others or replication * (one.replication == "not_tested")) if test else "Nothing",
                next_step(one),
            ]
        )
    headings = ["Contrast", "Verdict", "Result", "Held out", "What to do next"]
    terms = [*dict.fromkeys(MEANINGS[one.kind] for one in performances.values()), SCALE, HELD_OUT]
    terms += [CONFOUNDED] * any(one.verdict == "confounded" for one in performances.values())
    return Section("Findings", [listing(rows, list(map(Column, headings)), "Verdicts", caption=" ".join(terms))])


def metric_figures(metrics: Metrics) -> Iterator[Figure]:
    if accuracy := metrics.accuracy:
        yield Figure(f"{accuracy.sensitivity.value:.0%}", "sensitivity: the cases that were called cases")
        yield Figure(f"{accuracy.specificity.value:.0%}", "specificity: the controls that were called controls")
    elif metrics.balanced_accuracy is not None:
        yield Figure(f"{metrics.balanced_accuracy:.0%}", "called rightly, with each class weighing the same")
    if metrics.regression:
        yield Figure(f"{metrics.regression.r2:.2f}", "R²: the share of the variation that was predicted")
    if metrics.survival and (ratio := metrics.survival.hazard_ratio):
        yield Figure(f"{ratio.value:.2f}", "hazard ratio: times the rate of events, for a standard deviation of score")


def _figures(performance: Performance) -> Iterator[Figure]:
    for test in tests_of(performance):
        yield Figure(
            f"{test.auc:.2f}", f"{MEASURES[performance.kind]}: {test.held_out[0].lower()}{test.held_out[1:]}, held out"
        )
    if adjusted := performance.adjusted:
        yield Figure(f"{adjusted.clinical_alone.auc:.2f}", f"from {joined(adjusted.columns)} alone (nested)")
    if performance.verdict == "confounded" and performance.technical_auc is not None:
        yield Figure(f"{performance.technical_auc:.2f}", "from technical variables alone, with no marker at all")
    if performance.verdict != "supported":
        return
    # These come from folds that mix the cohorts, so they must not stand beside a further test.
    if performance.replication == "not_tested":
        yield from metric_figures(performance)
        if (signature := performance.signature) and signature.verdict == "supported":
            yield Figure(f"{signature.auc:.2f}", f"with all {signature.features:,} features in place of the panel")
    if performance.stability is not None:
        yield Figure(f"{performance.stability:.2f}", "stability: 1 if every subset of the samples gives this panel")
    if performance.false_discovery:
        yield Figure(
            f"{performance.false_discovery['expected_false']:.1f}", "markers may be chance, by a cautious estimate"
        )
    if performance.permutation:
        yield Figure(f"{performance.permutation.p_value:.2g}", "p-value against shuffled labels")


def verdict(performance: Performance) -> Verdict:
    return Verdict(
        sizes(performance),
        outcome(performance.verdict, len(cautions(performance))),
        performance.summary,
        next_step(performance),
        list(_figures(performance)),
        [warning for warning in cautions(performance) if warning not in performance.summary],
    )
