"""Every selector alone on the eight real tasks: nested AUC, stability, panel size and CPU time.

python -m benchmarks.selector_table [--selectors NAME ...] [--resamples N] [--recurrence SHARE] [--seeds N]

Each seed is 5 folds x 2 repeats on each task, the same for all selectors. `pca` is the baseline of ten components.
"""

import argparse
from collections.abc import Iterator
from statistics import fmean

from threadpoolctl import threadpool_limits

from benchmarks.measure import print_table
from benchmarks.panel_quality import SIZE, TASKS, Method, Split, compare
from exmark.evaluation.components import PrincipalComponents
from exmark.methods import SELECTORS
from exmark.selection.classifier import PanelClassifier
from exmark.selection.settings import SelectionSettings

MRMR_VARIANTS = {f"mrmr_{name}": {"method": "mrmr", "criterion": name} for name in ("fcd", "mid", "miq")}
NAMES = [*SELECTORS, *MRMR_VARIANTS, "pca"]


def principal_components(split: Split):
    train, test = split.scaled()
    components = PrincipalComponents(SIZE).fit(train)
    classifier = PanelClassifier().fit(components.transform(train), split.y)
    return train.columns, classifier.predict_proba(components.transform(test))[:, 1]


def method(name: str, **options: float) -> SelectionSettings | Method:
    if name == "pca":
        return principal_components
    return SelectionSettings(selectors=MRMR_VARIANTS.get(name, name), max_size=SIZE, **options)


def rows(names: list[str], seeds: range, **options: float) -> Iterator[list[str]]:
    by_task = [results for _, results in compare(TASKS, {name: method(name, **options) for name in names}, seeds)]
    for name in sorted(names, key=lambda name: -fmean(results[name].auc for results in by_task)):
        results = [results[name] for results in by_task]
        yield [
            f"`{name}`",
            *(f"{result.auc:.2f}" for result in results),
            f"{fmean(result.auc for result in results):.3f}",
            "" if name == "pca" else f"{fmean(result.stability for result in results):.2f}",
            "all" if name == "pca" else f"{fmean(fmean(result.sizes) for result in results):.1f}",
            f"{fmean(fmean(result.cpu_seconds) for result in results):.2f}",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--selectors", nargs="+", default=NAMES, choices=NAMES)
    parser.add_argument("--resamples", type=int, default=100)
    parser.add_argument("--recurrence", type=float, default=0.5, help="0 fills every panel to ten markers")
    parser.add_argument("--seeds", type=int, default=1)
    args = parser.parse_args()
    letters = "ABCDEFGH"
    for letter, task in zip(letters, TASKS, strict=True):
        print(f"{letter}: {task.name}", flush=True)
    header = ["Selector", *letters, "Mean AUC", "Stability", "Markers", "CPU seconds a selection"]
    with threadpool_limits(1):
        print_table(
            header, rows(args.selectors, range(args.seeds), resamples=args.resamples, recurrence=args.recurrence)
        )


if __name__ == "__main__":
    main()
