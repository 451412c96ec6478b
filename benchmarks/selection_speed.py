"""Resampled selection against plain scikit-learn, on the same resamples, inner folds and grid, with one thread.

python -m benchmarks.selection_speed [--resamples N] [--large]

scikit-learn is timed on the first few resamples and scaled up. Agreement is with a tightly converged scikit-learn
model, since its default tolerance is looser than ours. `--large` runs 1,000 samples by 50,000 features instead.
"""

import argparse
import resource
import warnings
from functools import partial

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from benchmarks.measure import print_table, time_call
from benchmarks.panel_quality import TASKS
from exmark import RobustSelector
from exmark.methods import SELECTORS, build
from exmark.model.pipeline import preprocess
from exmark.model.settings import ModelSettings
from exmark.selection.base import Problem, top
from exmark.selection.splits import draw_resamples, stratified_folds

SIZE = 10
# Each selector's peer and the parameter that the grid tunes.
PEERS = {
    "logistic": (LogisticRegression(), "C"),
    "linear_svm": (LinearSVC(random_state=0), "C"),
    "random_forest": (RandomForestClassifier(random_state=0), "max_depth"),
}
CONVERGED = {
    "logistic": {"solver": "newton-cg", "tol": 1e-12, "max_iter": 1000},
    "linear_svm": {"tol": 1e-10, "max_iter": 100_000},
}


def real_problem():
    study = TASKS[1].load(0)
    return Problem(preprocess(study, ModelSettings(scaling="zscore")).values.to_numpy(), study.outcome.target)


def simulated_problem(samples, features):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(samples, features)), np.arange(samples) % 2
    X[:, :SIZE] += 0.5 * y[:, None]
    return Problem(X, y)


def importances(model):
    return np.abs(model.coef_[0]) if hasattr(model, "coef_") else model.feature_importances_


def plain_selection(name, ranker, problem, resamples):
    model, parameter = PEERS[name]
    for resample in resamples:
        X, y = problem.X[resample.rows], problem.y[resample.rows]
        folds = stratified_folds(y, None, ranker.folds, resample.seed)
        best = GridSearchCV(model, {parameter: list(ranker.grid)}, cv=folds).fit(X, y).best_estimator_
        kept = top(importances(best), X.shape[1])
        while ranker.eliminate and len(kept) > 2 * SIZE:
            kept = kept[: int(len(kept) * (1 - ranker.eliminate))]
            kept = kept[top(importances(clone(best).fit(X[:, kept], y)), len(kept))]


def weight_difference(name, ranker, problem, resample):
    """The largest difference from scikit-learn's weights at the tuned C, relative to the largest weight."""
    if name not in CONVERGED or ranker.eliminate:
        return None
    path = ranker.path(problem, ranker.grid_values)
    at = ranker.tune(path, problem, resample)
    ours = path.weights(resample.rows, at)[0][0] / path.to_log_odds
    model = clone(PEERS[name][0]).set_params(C=ranker.grid_values[at], **CONVERGED[name])
    theirs = model.fit(problem.X[resample.rows], problem.y[resample.rows]).coef_[0]
    return f"{np.abs(ours - theirs).max() / np.abs(theirs).max():.0e}"


def timed(selector, problem, resamples, repeats=1):
    RobustSelector(selector, resamples=1).fit(problem.X[:40, :20], np.arange(40) % 2)  # loads the compiled code
    return time_call(partial(RobustSelector(selector, SIZE, resamples).fit, problem.X, problem.y), repeats)


def comparison_rows(count):
    wide, tall = real_problem(), simulated_problem(2000, 50)
    cases = [
        (wide, "logistic", {}, 20),
        (wide, "linear_svm", {}, 5),
        (wide, "random_forest", {}, 3),
        (wide, "logistic", {"eliminate": 0.5}, 10),
        (tall, "logistic", {}, 20),
        (tall, "linear_svm", {}, 20),
    ]
    for problem, name, extra, sampled in cases:
        options = {"scoring": "accuracy", **extra}  # GridSearchCV's default
        ranker = build(SELECTORS, name, **options)
        resamples = draw_resamples(problem.y, None, count, seed=0)[: max(1, sampled * count // 100)]
        plain = time_call(partial(plain_selection, name, ranker, problem, resamples)) * count / len(resamples)
        ours = timed({"method": name, **options}, problem, count, repeats=1 if name == "random_forest" else 3)
        label = name + (", halving the features" if extra else "")
        shape = " x ".join(map(str, problem.X.shape))
        yield shape, label, plain, ours, plain / ours, weight_difference(name, ranker, problem, resamples[0])


def own_rows(problem, names, count):
    for name in names:
        seconds = timed(name, problem, count)
        yield name, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--resamples", type=int, default=100)
    parser.add_argument("--large", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        if args.large:
            problem, names = simulated_problem(1000, 50_000), ["distilled", "ttest", "wilcoxon", "logistic"]
        else:
            header = ["Data", "Selector", "scikit-learn, s", "exmark, s", "Times faster", "Weight difference"]
            print_table(header, comparison_rows(args.resamples))
            problem, names = real_problem(), ["distilled", "ttest", "wilcoxon", "lasso", "elastic_net"]
        title = "Selector on {} x {}".format(*problem.X.shape)
        print_table([title, "Seconds", "Peak MB so far"], own_rows(problem, names, args.resamples))


if __name__ == "__main__":
    main()
