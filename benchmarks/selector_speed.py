"""Time every selector on resamples of 150 samples by about 6,000 features, and two of them beside other packages.

The matrix is GSE71008 miRNAs and peaks, colorectal cancer against healthy. Everything runs on one thread.
The comparison needs `pip install mrmr-selection skrebate`.
"""

import argparse
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from mrmr import mrmr_classif
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.preprocessing import scale
from skrebate import ReliefF
from threadpoolctl import threadpool_limits

from benchmarks.measure import print_table, time_call
from benchmarks.panel_quality import SIZE, real
from exmark.methods import SELECTORS, build
from exmark.selection.base import Problem, Resample


def colorectal(features: int | None) -> Problem:
    study = real("cohorts/gse71008", "CRC", matrix="mirna_and_peaks").load(0)
    counts, y = study.counts, study.outcome.target
    X = scale(np.log2(counts.div(counts.sum(axis=1), axis=0).to_numpy() * 1e6 + 1))
    return Problem(np.ascontiguousarray(X[:, :features]), y)


def resampling_times(problem: Problem, names: Sequence[str], count: int) -> Iterator[list[object]]:
    splits = StratifiedShuffleSplit(count, test_size=0.1, random_state=0).split(problem.X, problem.y)
    resamples = [Resample(np.sort(rows), seed) for seed, (rows, _) in enumerate(splits)]
    for name in names:
        for options in [{"criterion": c} for c in ("fcq", "fcd", "mid", "miq")] if name == "mrmr" else [{}]:
            ranker = build(SELECTORS, name, size=SIZE, **options)
            ranker.rank_resamples(problem, resamples[:1])  # Compiled code is loaded outside the timing.
            yield [" ".join([name, *options.values()]), time_call(partial(ranker.rank_resamples, problem, resamples))]


def one_fit_beside_packages(problem: Problem) -> Iterator[list[object]]:
    X, y, theirs = problem.X, problem.y, {}

    def mrmr_selection() -> None:
        theirs["mrmr"] = mrmr_classif(pd.DataFrame(X), pd.Series(y), K=SIZE, n_jobs=1, show_progress=False)

    def skrebate() -> None:
        fitted = ReliefF(n_neighbors=10, categorical_features=[]).fit(X.copy(), y)
        theirs["relieff"] = fitted.top_features_[:SIZE].tolist()

    for name, package, run in (("mrmr", "mrmr-selection", mrmr_selection), ("relieff", "skrebate", skrebate)):
        ranker = build(SELECTORS, name, size=SIZE)
        ours, other = time_call(partial(ranker.fit, X, y), repeats=3), time_call(run)
        yield [name, ours, package, other, other / ours, "yes" if ranker.panel_.tolist() == theirs[name] else "NO"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--selectors", nargs="+", default=list(SELECTORS), choices=list(SELECTORS))
    parser.add_argument("--resamples", type=int, default=100)
    parser.add_argument("--features", type=int, help="use only the first so many")
    args = parser.parse_args()
    problem = colorectal(args.features)
    print(f"{args.resamples} resamples, each leaving out 10%, of {len(problem.y)} x {problem.X.shape[1]:,}")
    with threadpool_limits(1):
        print_table(["Selector", "Seconds"], resampling_times(problem, args.selectors, args.resamples))
        print_table(
            ["One fit", "Seconds", "Package", "Its seconds", "Times faster", "Same ranking"],
            one_fit_beside_packages(problem),
        )


if __name__ == "__main__":
    main()
