"""A scikit-learn forest as one table of nodes, which a model file can hold."""

import numpy as np

from exmark.selection.base import Floats, Problem

# The table's columns. Class shares follow them. A leaf is its own child on both sides.
IS_ROOT, FEATURE, THRESHOLD, LOW, HIGH, SHARES = range(6)


def grow_nodes(problem: Problem, trees: int, depth: int, seed: int) -> Floats:
    from sklearn.ensemble import RandomForestClassifier  # slow to import, and seldom wanted

    forest = RandomForestClassifier(trees, max_depth=depth, random_state=seed).fit(problem.X, problem.y)
    tables, first = [], 0
    for tree in (estimator.tree_ for estimator in forest.estimators_):
        own, leaf = np.arange(tree.node_count), tree.children_left < 0
        low, high = (first + np.where(leaf, own, children) for children in (tree.children_left, tree.children_right))
        feature = np.where(leaf, 0, tree.feature)
        tables.append(np.column_stack([own == 0, feature, tree.threshold, low, high, tree.value[:, 0]]))
        first += tree.node_count
    return np.vstack(tables)


def forest_chances(nodes: Floats, X: Floats) -> Floats:
    """Samples by classes."""
    feature, low, high = nodes[:, [FEATURE, LOW, HIGH]].astype(np.intp).T
    values = X.astype(np.float32)  # as scikit-learn compares them
    at = np.tile(np.flatnonzero(nodes[:, IS_ROOT]), (len(X), 1))
    while (low[at] != at).any():
        at = np.where(np.take_along_axis(values, feature[at], axis=1) <= nodes[at, THRESHOLD], low[at], high[at])
    return nodes[:, SHARES:][at].mean(axis=1)
