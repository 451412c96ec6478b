import numpy as np
import pytest
from numpy.testing import assert_allclose

import exmark
from exmark.cohort.outcomes.metrics import Use
from exmark.cohort.outcomes.regression import cox
from exmark.cohort.outcomes.survival import Survival
from exmark.evaluation.concordance import Pairs

CONTRAST = {"time": "days", "event": "died"}


def followed(risk, rng):
    """Times in whole units, so that many are tied."""
    death, last_seen = np.ceil(rng.exponential(20 * np.exp(-risk))), np.ceil(rng.exponential(30, len(risk)))
    return Survival(["days"], np.column_stack([np.minimum(death, last_seen), death <= last_seen]))


def test_ratios_c_curves_and_ridge_equal_rs_survival(in_r, once):
    rng = np.random.default_rng(0)
    score, age = rng.normal(size=(2, 120))
    outcome = followed(0.8 * score + 0.4 * age, rng)
    script = """library(survival); d$s <- Surv(d$time, d$event); fit <- coxph(s ~ scale(score) + age, d)
        low <- survfit(s ~ 1, d[d$score <= 0, ]); ridged <- coxph(s ~ ridge(score, age, theta = 10, scale = FALSE), d)
        c(summary(fit)$conf.int[1, c(1, 3, 4)], concordance(s ~ score, d, reverse = TRUE)$concordance, coef(ridged),
          low$surv[1:9], low$n.risk[1:9])"""
    expected = in_r(script, time=outcome.time, event=outcome.event * 1, score=score, age=age)
    ratio, curve = outcome.ratio(score, age[:, None]), outcome.metrics(once(outcome, score), Use()).survival.curves[0]
    ridged = cox(np.column_stack([score, age]), outcome.time, outcome.event, 10).weights
    ours = [
        ratio.value,
        *ratio.interval,
        Pairs.of_fixed(outcome, score).auc,
        *ridged,
        *curve.survival[:9],
        *curve.at_risk[:9],
    ]
    assert_allclose(ours, expected, rtol=1e-5)


def test_the_auc_at_a_time_makes_up_for_censoring():
    rng = np.random.default_rng(0)
    score = rng.normal(size=4000)
    death, last_seen = rng.exponential(np.exp(-score)), rng.exponential(1, 4000)
    censored = Survival(["t"], np.column_stack([np.minimum(death, last_seen), death <= last_seen]))
    truth = np.mean(score[death <= 1, None] > score[death > 1])
    assert censored.auc_at(1, score) == pytest.approx(truth, abs=0.015)


def test_the_interval_of_c_covers():
    rng = np.random.default_rng(0)
    score = rng.normal(size=2500)
    truth, covered = Pairs.of_fixed(followed(score, rng), score).auc, []
    for score in rng.normal(size=(200, 60)):
        low, high = Pairs.of_fixed(followed(score, rng), score).estimate().interval
        covered.append(low <= truth <= high)
    assert 0.92 <= np.mean(covered) <= 0.99


@pytest.fixture(scope="module")
def cohort(sequenced):
    rng, shifts = np.random.default_rng(0), np.zeros((200, 100))
    shifts[:, :3] = rng.normal(size=(200, 3))
    outcome = followed(shifts[:, :3] @ [0.7, 0.7, -0.7], rng)
    return sequenced(shifts, {"days": outcome.time, "died": np.where(outcome.event, "Yes", "no")})


def test_planted_risks_are_found_locked_and_validated(cohort, quick, tmp_path):
    found = exmark.discover(cohort[:130], CONTRAST, **quick | {"evaluation": {"repeats": 1, "times": [5, 20]}})
    figures, markers = found.performance, found.biomarkers.set_index("feature")
    assert (figures.verdict, "Harrell's C" in figures.summary) == ("supported", True)
    assert list(markers.loc[["f0", "f1", "f2"], "direction"]) == ["up", "up", "down"]
    assert figures.survival.hazard_ratio.interval[0] > 1.5
    assert [one.auc > 0.7 for one in figures.survival.auc_at] == [True, True]
    assert set(found.differential["feature"][:5]) > {"f0", "f1", "f2"}
    found.model.save(tmp_path / "model.json")
    assert exmark.load_model(tmp_path / "model.json").validate(cohort[130:]).verdict == "confirmed"
    assert found.cohort_table.iloc[3, 1].startswith(f"{(cohort.obs['died'][:130] == 'Yes').sum()} (")
    mistyped = cohort[130:].copy()
    mistyped.obs.loc["S130", "died"] = "maybe"
    with pytest.raises(exmark.UserError, match="write yes or no"):
        found.model.validate(mistyped)


def test_shuffled_times_give_chance(cohort, quick):
    shuffled = cohort.copy()
    shuffled.obs[["days", "died"]] = shuffled.obs[["days", "died"]].sample(frac=1, random_state=0).to_numpy()
    assert exmark.discover(shuffled, CONTRAST, **quick).performance.auc == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize(
    ("column", "value", "rows", "message"),
    [("died", "maybe", 1, "write yes or no"), ("days", -3, 1, "is negative"), ("died", "no", 195, "a model needs 10")],
)
def test_bad_times_and_events_are_named(cohort, column, value, rows, message):
    bad = cohort.copy()
    bad.obs.loc[bad.obs_names[:rows], column] = value
    with pytest.raises(exmark.UserError, match=message):
        exmark.discover(bad, CONTRAST)


@pytest.mark.parametrize("samples", [30, 250, 1000, 5000])
@pytest.mark.parametrize("seed", range(5))
def test_a_batch_of_one_who_dies_first_leaves_the_score_as_it_is_without_them(samples, seed):
    rng = np.random.default_rng(seed)
    score, event = rng.normal(size=samples), np.ones(samples, bool)
    time = rng.exponential(np.exp(-score))
    first = time == time.min()
    fit, without = cox(np.column_stack([score, first]), time, event), cox(score[~first, None], time[~first], event[1:])
    assert fit.log_likelihood == pytest.approx(without.log_likelihood, abs=1e-3)
    assert (fit.weights[0], fit.errors[0]) == pytest.approx((without.weights[0], without.errors[0]), rel=1e-3)
