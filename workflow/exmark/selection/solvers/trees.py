"""Growing a random forest.

It grows the trees of scikit-learn's RandomForestClassifier (bootstrap, Gini, the square root of the features at each
split). That one sorts at every node and grows a forest for every depth; here features are sorted once, and one
forest serves all depths.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from exmark.selection.base import Floats, Indices

Places = NDArray[np.int32]

# The 64 powers of two leave different remainders when divided by 67.
PLACE_OF_BIT = np.zeros(67, dtype=np.intp)
PLACE_OF_BIT[[2**place % 67 for place in range(64)]] = range(64)


@njit(cache=True)
def grow_forest(
    features: Floats,
    places: Places,
    y: Indices,
    train: Indices,
    test: Indices,
    deepest: int,
    trees: int,
    seed: int,
) -> tuple[Floats, Floats]:
    """The test rows' class probabilities at each depth (depths by classes by rows), and the importances."""
    np.random.seed(seed)
    classes = y.max() + 1
    chances, importances = np.zeros((deepest + 1, classes, len(test))), np.zeros(len(features))
    candidates = np.arange(len(features))
    for _ in range(trees):
        weights = np.zeros(len(y))
        for _ in train:
            weights[train[np.random.randint(len(train))]] += 1
        nodes, splits, total_gain = [(np.flatnonzero(weights), np.arange(len(test)), 0)], [(0, 0.0)], 0.0
        while nodes:
            rows, visitors, depth = nodes.pop()
            totals = np.zeros(classes)
            for row in rows:
                totals[y[row]] += weights[row]
            feature, threshold, gain = -1, 0.0, 0.0
            if depth < deepest and totals.max() < totals.sum():
                feature, threshold, gain = _best_split(features, places, y, weights, rows, totals, candidates)
            shares = totals / totals.sum() / trees
            for level in range(depth, deepest + 1 if feature < 0 else depth + 1):
                for label in range(classes):
                    for visitor in visitors:
                        chances[level, label, visitor] += shares[label]
            if feature >= 0:
                splits.append((feature, gain))
                total_gain += gain
                low, visits_low = features[feature][rows] <= threshold, features[feature][test[visitors]] <= threshold
                nodes.append((rows[low], visitors[visits_low], depth + 1))
                nodes.append((rows[~low], visitors[~visits_low], depth + 1))
        for feature, gain in splits:
            importances[feature] += gain / max(total_gain, 1e-12) / trees
    return chances, importances


@njit(cache=True, error_model="numpy")
def _best_split(
    features: Floats,
    places: Places,
    y: Indices,
    weights: Floats,
    rows: Indices,
    totals: Floats,
    candidates: Indices,
) -> tuple[int, float, float]:
    """The feature, threshold and fall in weighted Gini impurity; feature -1 if all are constant in these rows."""
    weight, squares, tries = totals.sum(), (totals * totals).sum(), max(1, int(np.sqrt(len(features))))
    best, best_threshold, best_purity = -1, 0.0, -1.0
    marks, left = np.zeros((len(y) + 63) // 64, dtype=np.uint64), np.empty(len(totals))
    row_at = np.empty(len(y), dtype=np.intp)
    for drawn in range(len(candidates)):
        if drawn >= tries and best >= 0:
            break
        other = np.random.randint(drawn, len(candidates))
        candidates[drawn], candidates[other] = candidates[other], candidates[drawn]
        feature = candidates[drawn]
        # Marking the rows' places in the sorted feature, then reading the marks off, sorts them in linear time.
        for row in rows:
            place = np.uintp(places[feature, np.uintp(row)])
            row_at[place] = row
            marks[place >> np.uint64(6)] |= np.uint64(1) << (place & np.uint64(63))
        left[:] = 0
        left_weight, left_squares, right_squares, previous = 0.0, 0.0, squares, 0
        for word in range(len(marks)):
            bits, marks[word] = marks[word], 0
            while bits:
                lowest = bits & ~(bits - np.uint64(1))
                at = row_at[np.uintp(64 * word + PLACE_OF_BIT[lowest % np.uint64(67)])]
                bits ^= lowest
                label, added = np.uintp(y[np.uintp(at)]), weights[np.uintp(at)]
                # Not a number at the first row. Values are fetched only for a better split: they are far in memory.
                purity = left_squares / left_weight + right_squares / (weight - left_weight)
                if purity > best_purity and features[feature, previous] < features[feature, at]:
                    low, high = features[feature, previous], features[feature, at]
                    middle = (low + high) / 2
                    best, best_threshold, best_purity = feature, middle if middle < high else low, purity
                left_squares += added * (2 * left[label] + added)
                right_squares -= added * (2 * (totals[label] - left[label]) - added)
                left[label] += added
                left_weight += added
                previous = at
    return best, best_threshold, max(best_purity - squares / weight, 0.0)
