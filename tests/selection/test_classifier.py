import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from exmark.selection.classifier import PanelClassifier

MODELS = ["bounded", "logistic", "lasso", "elastic_net", "linear_svm", "random_forest"]


@pytest.mark.parametrize("classes", [2, 3])
def test_the_default_is_shrunk_logistic_regression_on_limited_z_scores(planted, classes):
    X, y = planted(features=5, classes=classes)
    limit = FunctionTransformer(lambda z: np.tanh(z / 1.5))
    plain = make_pipeline(StandardScaler(), limit, StandardScaler(), LogisticRegression(C=0.1, tol=1e-8)).fit(X, y)
    ours = PanelClassifier().fit(7 * X + 3, y)
    np.testing.assert_allclose(ours.predict_proba(14 * X + 3), plain.predict_proba(2 * X), atol=1e-3)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_stored_forest_predicts_as_scikit_learns(planted, classes):
    X, y = planted(features=5, classes=classes)
    ours = PanelClassifier("random_forest", {"grid": 4, "trees": 20}).fit(X[:40], y[:40])
    theirs = RandomForestClassifier(20, max_depth=4, random_state=0).fit(X[:40], y[:40])
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("model", MODELS)
def test_stored_attributes_are_enough_to_call_new_samples(planted, model, classes):
    X, y = planted(240, 4, effect=3.0, classes=classes)
    labels = np.array(["a", "b", "c"])[y]
    fitted, copy = PanelClassifier(model).fit(X[:120], labels[:120]), PanelClassifier(model)
    for name in (*fitted.stored, "n_features_in_"):
        setattr(copy, name, getattr(fitted, name))
    assert (copy.predict(X[120:]) == labels[120:]).mean() > 0.9
    np.testing.assert_allclose(copy.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("model", ["bounded", "random_forest"])
@pytest.mark.parametrize("shares", [[0.75, 0.25], [0.5, 0.25, 0.25]])
def test_an_empty_panel_scores_the_class_shares(model, shares):
    y, nothing = np.repeat(np.arange(len(shares)), np.multiply(shares, 8).astype(int)), pd.DataFrame(index=range(8))
    np.testing.assert_allclose(PanelClassifier(model).fit(nothing, y).predict_proba(nothing[:2]), [shares] * 2)


def test_a_continuous_outcome(planted):
    X, _ = planted(200, 2, markers=0)
    y = 50 + 10 * X[:, 0]
    model = PanelClassifier().fit(X[:100], y[:100])
    assert r2_score(y[100:], model.predict(X[100:])) > 0.85
    assert not hasattr(model, "predict_proba")
    assert PanelClassifier().fit(X[:, :0], y).predict(X[:1, :0]) == pytest.approx(y.mean())
