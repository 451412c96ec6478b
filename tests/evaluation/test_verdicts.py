"""Cohorts whose truth is known get the verdict that they should."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.evaluation_truth import evaluate, public, real_depth_only, shuffled, simulated, uneven_depth
from exmark.evaluation.concordance import Estimate
from exmark.evaluation.design import Design
from exmark.evaluation.verdict import judge
from exmark.simulation.design import CASE

QUICK = {"selection": {"resamples": 10, "decoys": False}, "evaluation": {"repeats": 1}}


def with_column(samples, name, values):
    return [replace(one, values={**one.values, name: str(value)}) for one, value in zip(samples, values, strict=True)]


def is_case(samples):
    return np.array([sample.group == CASE for sample in samples])


def test_noise_is_nothing_found_and_its_rows_are_marked():
    result = evaluate(*simulated([(15, 15)], 0), **QUICK)
    assert result.performance["verdict"] == "nothing_found"
    assert result.performance["summary"].startswith("Nothing was found")
    assert set(result.tables["biomarkers"]["supported"]) == {"no"}
    assert len(result.tables["predictions"]) == 30


@pytest.mark.parametrize(
    ("within_batches", "settings", "limit"),
    [(False, {}, 0.58), (False, {"batch_removal": {"method": "ruvs", "k": 10}}, 0.58), (True, {}, 0.62)],
)
def test_shuffled_labels_give_chance(data, within_batches, settings, limit):
    cohorts = (shuffled("hcc", "counts", "HCC", seed, within_batches=within_batches) for seed in range(10))
    figures = [evaluate(*cohort, **QUICK, **settings).performance for cohort in cohorts]
    assert 0.38 < np.mean([one["auc"] for one in figures]) < limit
    assert sum(one["verdict"] == "supported" for one in figures) <= 1


def test_depth_alone_is_no_finding_although_it_gives_a_high_auc():
    figures = [evaluate(*uneven_depth(seed), **QUICK).performance for seed in range(3)]
    assert np.mean([one["auc"] for one in figures]) > 0.65
    assert all(one["verdict"] != "supported" and "sequencing depth" in one["summary"] for one in figures)
    assert all(one["technical_auc"] > 0.8 for one in figures)


def test_depth_alone_is_no_finding_in_real_libraries(data):
    assert all(evaluate(*real_depth_only(seed), **QUICK).performance["verdict"] != "supported" for seed in range(3))


def test_true_markers_outlive_a_difference_in_depth():
    figures = evaluate(*uneven_depth(0, effect=2.0), selection=QUICK["selection"]).performance
    assert figures["verdict"] == "supported"
    assert figures["summary"].startswith("The classes are confounded with sequencing depth")
    assert figures["depth_matched_auc"] > 0.8


def test_an_uncorrected_batch_is_no_finding_and_its_markers_are_flagged():
    result = evaluate(*simulated([(36, 4), (4, 36)], 0, batch_effect=1.0), batch_removal="none", **QUICK)
    assert result.performance["auc"] > 0.8 > result.performance["same_batch_auc"]
    assert result.performance["verdict"] == "confounded"
    assert "batch" in result.tables["biomarkers"]["flags"][0]


def test_hcc_finishes_with_its_confounding_first(data):
    figures = evaluate(*public("hcc"), {"case": "HCC", "control": "healthy"}, **QUICK).performance
    assert figures["summary"].removeprefix("Confounded. ").startswith("The classes are confounded with batch")
    assert list(figures).index("confounding") < list(figures).index("auc")
    assert figures["panel"]


def test_a_kit_that_equals_the_class_keeps_the_list_but_not_the_claim():
    samples, counts = simulated([(15, 15)], 0, 2.0)
    result = evaluate([replace(sample, kit=sample.group) for sample in samples], counts, **QUICK)
    assert result.performance["verdict"] == "confounded"
    assert set(result.tables["biomarkers"]["supported"]) == {"no"}


def test_only_named_covariates_count_and_the_gain_over_them_is_measured():
    samples, counts = simulated([(30, 30)], 0, 2.0)
    cases, rng = is_case(samples), np.random.default_rng(0)
    samples = with_column(samples, "stage", np.where(cases, "II", "none"))
    samples = with_column(samples, "sex", ["F", "M"] * 30)
    samples = with_column(samples, "CEA", np.exp(8 * cases + rng.normal(size=60)))
    over_sex, over_cea = (evaluate(samples, counts, covariates=name, **QUICK).performance for name in ("sex", "CEA"))
    assert over_sex["verdict"] == "supported"
    assert over_sex["covariate_gain"]["covariates_auc"] == pytest.approx(0.5, abs=0.05)
    assert over_sex["covariate_gain"]["gain_interval"][0] > 0.2
    assert over_cea["covariate_gain"]["covariates_auc"] == 1
    assert any("may add nothing to CEA" in warning for warning in over_cea["warnings"])


def test_haemolysis_that_follows_the_class_is_no_finding(data):
    samples, counts = shuffled("gse71008", "mirna", "CRC", 0, within_batches=True)
    red = counts.columns.str.contains(r"miR-(?:451a|486-5p|25-3p|363-3p|183-5p|182-5p|192-5p|186-5p|425-5p|17-5p)\b")
    burst = 2 ** np.random.default_rng(0).normal(2.0 * is_case(samples), 1)
    counts = (counts * np.where(red, burst[:, None], 1)).round()
    figures = evaluate(samples, counts, **QUICK).performance
    assert figures["auc"] > 0.75
    assert figures["verdict"] == "confounded"
    assert "matched on haemolysis" in figures["summary"]


@pytest.mark.parametrize(("p", "count", "verdict"), [(0.01, 99, "supported"), (0.2, 99, "nothing_found"), (0.2, 4, "supported")])
def test_enough_permutations_can_overrule_the_interval(p, count, verdict):
    nested = Estimate(0.7, (0.55, 0.82), 100)
    assert judge(Design("binary", ["a", "b"], []), 5, nested, [], {"p_value": p, "permutations": count})[0] == verdict
