"""Other models on the same folds, to show what the panel is worth."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import RidgeCV

from exmark.cohort.columns import indicators, is_numeric
from exmark.cohort.outcomes.base import Floats, Indices, Outcome
from exmark.evaluation.association import association
from exmark.evaluation.components import PrincipalComponents
from exmark.evaluation.confounding import Variable
from exmark.model.pipeline import Fitted, scores_of
from exmark.selection.classifier import PanelClassifier

SIZES = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 100, 200)
# Relative to a sample's squared length, so that they suit any number of features.
RIDGE_PENALTIES = np.array([0.03, 0.1, 0.3, 1, 3, 10])
# A variable that the design balances leans one way in a training set and the other way in its test set. Fitting it
# would give an AUC far under 0.5, so a fold uses only variables with at least this weak a link to its labels.
USED_BELOW = 0.2


def scores_by_size(fitted: Fitted, scaled: Fitted, test: pd.DataFrame) -> dict[int, Floats]:
    """The test samples' scores under the panels that the same votes give for other sizes."""
    selector, known, new = fitted.pipeline["select"], scaled.values.to_numpy(), test.to_numpy()
    largest = len(selector.panels_)
    sizes = {size for size in (*SIZES, largest, selector.size) if size != "auto" and size <= largest}
    panels = {size: tuple(sorted(selector.panel_at(size))) for size in sorted(sizes)}
    scores = {}
    for panel in set(panels.values()):
        model = clone(fitted.pipeline["classify"]).fit(
            known[:, panel], scaled.known["y"], groups=scaled.known["groups"]
        )
        scores[panel] = scores_of(model, new[:, panel])
    return {size: scores[panel] for size, panel in panels.items()}


def baseline_scores(scaled: Fitted, outcome: Outcome, test: pd.DataFrame) -> dict[str, Floats]:
    """Ridge regression on every feature, and the default classifier on ten principal components."""
    known, new, y = scaled.values.to_numpy(), test.to_numpy(), outcome.target
    if not (length := known.var(axis=0).sum()):
        return {}
    components = PrincipalComponents().fit(known)
    on_components = PanelClassifier().fit(components.transform(known), y)
    return {
        "all_features": RidgeCV(RIDGE_PENALTIES * length)
        .fit(known, indicators(y) if len(outcome.classes) > 2 else y)
        .predict(new),
        "pca": scores_of(on_components, components.transform(new)),
    }


def refitted_scores(values: Floats, training_y: np.ndarray) -> Floats:
    """The default classifier's scores. `values` holds the training samples, and then those to score."""
    known, new = values[: len(training_y)], values[len(training_y) :]
    return scores_of(PanelClassifier().fit(known, training_y), new)


def variable_columns(variables: Sequence[Variable], y: np.ndarray, train: Indices, test: Indices) -> Floats:
    """The training and then the test samples, with an indicator for each category.

    A number becomes its quantile among the training samples, or a skewed one such as a tumour marker would be
    undersold, and the panel's gain over it overstated. A missing number becomes the median.
    """
    rows = np.concatenate([train, test])
    columns = [np.empty((len(rows), 0))]
    for variable in variables:
        if association(variable.values[train], y[train]).p_value > USED_BELOW:
            continue
        values = variable.values[rows]
        if is_numeric(values):
            known = np.sort(values[: len(train)][~np.isnan(values[: len(train)])])
            ranks = np.searchsorted(known, values, "left") + np.searchsorted(known, values, "right")
            columns.append(np.where(np.isnan(values), 0.5, ranks / max(2 * len(known), 1)))
        else:
            columns.append(indicators(values))
    return np.column_stack(columns)
