import numpy as np
import pytest
from sklearn.metrics import log_loss, r2_score, roc_auc_score

from exmark.selection.signature import Signature


@pytest.mark.parametrize("classes", [2, 3])
def test_stored_arrays_give_calibrated_probabilities_from_many_faint_markers(planted, classes):
    X, y = planted(1200, 400, markers=200, effect=0.35, classes=classes)
    fitted, copy = Signature().fit(X[:150], y[:150]), Signature()
    for name in (*fitted.stored, "n_features_in_"):
        setattr(copy, name, getattr(fitted, name))
    chances, truth = copy.predict_proba(X[150:]), y[150:]
    assert roc_auc_score(truth == 1, chances[:, 1]) > 0.9
    assert chances.max(axis=1).mean() == pytest.approx((copy.predict(X[150:]) == truth).mean(), abs=0.06)


def test_replicates_do_not_make_noise_look_certain(planted):
    X, y = planted(400, 300, markers=0)
    rows = np.repeat(np.arange(50), 3)
    chances = Signature().fit(X[rows], y[rows], groups=rows).predict_proba(X[50:])
    assert log_loss(y[50:], chances) < 0.72


@pytest.mark.parametrize("features", [5, 300])
def test_a_number_is_predicted_on_its_own_scale(planted, features):
    X, _ = planted(400, features + 1, markers=0)
    X, y = X[:, 1:] + 2 * X[:, :1], 50 + 10 * X[:, 0]
    assert r2_score(y[100:], Signature().fit(X[:100], y[:100]).predict(X[100:])) > 0.85


def test_constant_features_give_the_class_shares():
    np.testing.assert_allclose(
        Signature().fit(np.ones((4, 3)), [0, 0, 0, 1]).predict_proba([[1, 2, 3]]), [[0.75, 0.25]]
    )
