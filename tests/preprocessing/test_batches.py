"""The rules for odd batches, and that the default neither invents a signal nor erases one unannounced."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from numpy.testing import assert_allclose

import exmark
from exmark.preprocessing.combat import ComBat
from exmark.preprocessing.design import erasure_warning
from exmark.preprocessing.limma import LinearBatchRemover
from exmark.preprocessing.ruv import RuvS
from exmark.preprocessing.settings import PreprocessingSettings
from tests.support.batches import DESIGNS, quick_auc, shuffled, simulated
from tests.support.several_cohorts import CONTRAST, QUICK

REMOVERS = [ComBat, LinearBatchRemover]
Y = np.arange(40) % 2
BATCH = np.repeat(["a", "b"], 20)
RNG = np.random.default_rng(0)
SHIFT = RNG.normal(0, 2, 200)
VALUES = RNG.normal(8, 0.5, (40, 200)) + np.outer(BATCH == "b", SHIFT)


def gap(values):
    return np.abs(values[:20].mean(axis=0) - values[20:40].mean(axis=0))


@pytest.mark.parametrize("remover", REMOVERS)
def test_unseen_and_unstated_batches_are_left_alone(remover):
    step = remover().fit(VALUES, Y, BATCH)
    assert_allclose(step.transform(VALUES, np.full(40, "c")), VALUES)
    assert_allclose(step.transform(VALUES), VALUES)
    assert_allclose(remover().fit_transform(VALUES, Y, np.full(40, "a")), VALUES)


@pytest.mark.parametrize("remover", REMOVERS)
def test_a_batch_of_one_lands_on_the_centre_and_spoils_no_other(remover):
    step = remover()
    corrected = step.fit_transform(np.vstack([VALUES, VALUES[:1] + 3]), [*Y, 1], [*BATCH, "alone"])
    assert_allclose(corrected[-1], step.center_)
    assert gap(corrected).max() < 1e-9


def test_a_feature_seen_in_one_batch_only_cannot_stand_in_for_the_class():
    values = np.column_stack([VALUES, np.where(BATCH == "a", VALUES[:, 0], 0)])
    uneven = np.repeat([0, 1, 0, 1], [16, 4, 4, 16])
    assert gap(ComBat().fit_transform(values, uneven, BATCH)).max() < 1e-9
    assert gap(ComBat(complete=False).fit_transform(values, uneven, BATCH))[-1] > 7


def test_a_fold_that_lacks_the_reference_batch_is_corrected_without_it():
    assert_allclose(
        ComBat(reference_batch="c").fit_transform(VALUES, Y, BATCH), ComBat().fit_transform(VALUES, Y, BATCH)
    )


@pytest.mark.parametrize("remover", REMOVERS)
def test_adapting_learns_a_new_batch_but_not_from_too_few(remover):
    step, later = remover().fit(VALUES, Y, BATCH), VALUES[:22] - 2 * SHIFT
    names = np.repeat(["a", "b"], [20, 2])
    adapted = step.adapt(later, names).transform(later, names)
    assert np.abs(adapted[:20].mean(axis=0) - VALUES.mean(axis=0)).mean() < 0.05
    assert_allclose(adapted[20:], later[20:])


@pytest.mark.parametrize("remover", REMOVERS)
def test_a_protected_covariate_keeps_its_effect(remover):
    age = np.where(BATCH == "a", 40, 60) + RNG.normal(0, 10, 40)
    values = VALUES + np.outer(age, np.eye(200)[0])
    slopes = [np.polyfit(age, remover().fit_transform(values, Y, BATCH, design)[:, 0], 1)[0] for design in (age, None)]
    assert slopes[0] == pytest.approx(1, abs=0.1)
    assert slopes[1] < 0.7


def mean_auc(design, effect, **config):
    return np.mean([quick_auc(*simulated(DESIGNS[design], effect, seed), seed, **config) for seed in range(4)])


@pytest.mark.parametrize("design", ["80/20", "80/20 and a batch of one", "two one-class batches"])
def test_uneven_batches_neither_invent_a_signal_nor_erase_one_unannounced(design):
    assert mean_auc(design, 0, batch_removal="none") > 0.7
    assert mean_auc(design, 0) < 0.6
    assert mean_auc(design, 1.5) > mean_auc(design, 0) + 0.15
    _, y, batch = simulated(DESIGNS[design], 0, 0)
    assert "of every true difference" in erasure_warning(PreprocessingSettings(), y, batch)
    assert "pass for markers" in erasure_warning(PreprocessingSettings(batch_removal="ruvg"), y, batch)


def test_the_warning_states_the_share_that_is_really_lost():
    y = np.repeat([0, 1, 0, 1], [16, 4, 4, 16])
    left = LinearBatchRemover().fit_transform(y[:, None] * 1.0, y, BATCH)
    assert f"about {1 - left[y == 1].mean() + left[y == 0].mean():.0%} of" in erasure_warning(
        PreprocessingSettings(), y, BATCH
    )
    assert erasure_warning(PreprocessingSettings(), Y, BATCH) is None


@pytest.fixture
def hcc(cohort):
    counts, sheet = cohort("hcc")
    return counts.iloc[:, ::3], (sheet["group"] == "HCC").to_numpy(int), sheet["batch"].to_numpy(str)


def test_hcc_shuffled_within_batches_shows_no_signal(hcc):
    counts, y, batch = hcc
    assert np.mean([quick_auc(counts, shuffled(y, batch, seed), batch, seed) for seed in range(12)]) < 0.62


def test_ruvs_leaks_only_when_fitted_before_the_folds(hcc):
    counts, y, batch = hcc
    logs, inside, before = np.log2(counts + 1), [], []
    for seed in range(8):
        labels = np.random.default_rng(seed).permutation(y)
        inside.append(quick_auc(counts, labels, batch, seed, batch_removal={"method": "ruvs", "k": 10}))
        leaked = RuvS(k=10).fit_transform(logs, labels)
        before.append(
            quick_auc(leaked, labels, batch, seed, normalization="none", log_transform=False, batch_removal="none")
        )
    assert np.mean(inside) == pytest.approx(0.5, abs=0.1)
    assert np.mean(before) > 0.75


@pytest.mark.parametrize("settings", [{"batch_removal": "none"}, {}, {"adjust": ["age"]}], ids=str)
def test_corrections_do_not_hide_that_a_feature_is_seldom_detected(settings):
    rng, names = np.random.default_rng(0), [f"{kind}{at}" for kind in ("rare", "common") for at in range(200)]
    counts = rng.poisson(rng.lognormal(4, 0.5, (120, 400))) * (rng.random((120, 400)) < np.repeat([0.22, 1], 200))
    sheet = {"group": ["case", "control"] * 60, "batch": rng.choice(list("abcdefgh"), 120), "age": rng.normal(size=120)}
    given = AnnData(
        counts.astype(float), pd.DataFrame(sheet, [f"S{at}" for at in range(120)]), pd.DataFrame(index=names)
    )
    found = exmark.discover(given, CONTRAST, **QUICK | settings).performance
    assert found.panel
    assert not [marker for marker in found.panel if "rare" in marker]
