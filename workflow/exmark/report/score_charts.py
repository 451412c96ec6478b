"""How well a panel scores samples that it was not trained on.

`predictions` has a row per score, with the columns `sample`, `label` and `score`, and optionally `repeat`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
from sklearn.metrics import roc_curve

from exmark.cohort.outcomes.metrics import Calibration
from exmark.evaluation.figures import AsQpcr, Estimate, Performance, Permutation, SizeAuc
from exmark.report.canvas import Canvas, guide, name_rows
from exmark.report.chart import NothingToPlot, chart
from exmark.report.style import BLUE, GREY, HALF, INK, PALE, THIRD, WHOLE, Style, Styles, shorten

SQUARE = (THIRD, 3.0)
QUARTERS = (0, 0.25, 0.5, 0.75, 1)
FALSE_POSITIVE_RATES = np.linspace(0, 1, 201)


def mean_roc(is_case: NDArray[np.bool_], scores: NDArray[Any], repeats: NDArray[Any]) -> NDArray[np.float64]:
    """Sensitivity at each of FALSE_POSITIVE_RATES, averaged over the repeats."""
    curves = [
        # Just past each rate, so that a vertical step is read at its top.
        np.interp(FALSE_POSITIVE_RATES + 1e-12, *roc_curve(is_case[rows], scores[rows])[:2])
        for rows in (repeats == repeat for repeat in np.unique(repeats))
        if 0 < is_case[rows].mean() < 1
    ]
    if not curves:
        raise NothingToPlot("no held-out scores of both classes")
    return np.mean(curves, axis=0)


@chart("ROC curve", "Held-out samples, pooled. A nested AUC is a mean over folds, so it can differ from this area.")
def roc(canvas: Canvas, predictions: pd.DataFrame, labels: Sequence[str], styles: Styles) -> pd.DataFrame:
    """With two labels the second is the case; with more, each is set against the rest by its `score_<label>`."""
    if predictions.empty:
        raise NothingToPlot("no sample was scored")
    repeats = predictions["repeat"].to_numpy() if "repeat" in predictions else np.zeros(len(predictions))
    columns = {labels[1]: "score"} if len(labels) == 2 else {label: f"score_{label}" for label in labels}
    axes, curves = canvas.panel(*SQUARE), []
    for label, column in columns.items():
        curve = mean_roc((predictions["label"] == label).to_numpy(), predictions[column].to_numpy(), repeats)
        area = np.trapezoid(curve, FALSE_POSITIVE_RATES)
        hover = f"{label}: area {area:.2f}"
        canvas.line(axes, np.r_[0, FALSE_POSITIVE_RATES], np.r_[0, curve], hover, styles[label].colour, linewidth=2)
        curves.append(pd.DataFrame({"label": label, "specificity": 1 - FALSE_POSITIVE_RATES, "sensitivity": curve}))
    axes.set(xlabel="1 \N{MINUS SIGN} specificity", ylabel="Sensitivity", xlim=(-0.02, 1), ylim=(0, 1.02))
    axes.set(xticks=QUARTERS, yticks=QUARTERS)
    guide(axes)
    if len(columns) > 1:
        canvas.legend({f"{shorten(label, 14)} v. rest": styles[label] for label in columns}, axes, loc="lower right")
    else:
        axes.text(1, 0.02, f"Area {area:.2f}", ha="right", va="bottom", size=8.5)
    return pd.concat(curves)


@chart(
    "Calibration", "Samples binned by score. On the diagonal, scores can be read as risks at this cohort's case share."
)
def calibration(canvas: Canvas, calibrated: Calibration | None) -> pd.DataFrame:
    if not calibrated or not calibrated.bins:
        raise NothingToPlot("calibration needs held-out scores of two classes")
    bins, axes = pd.DataFrame(calibrated.bins), canvas.panel(*SQUARE)
    hover = [
        f"{row.samples} samples: predicted {row.predicted:.0%}, observed {row.observed:.0%}"
        for row in bins.itertuples()
    ]
    axes.plot(bins["predicted"], bins["observed"], color=BLUE)
    canvas.points(axes, bins["predicted"], bins["observed"], hover, Style(BLUE), 36)
    axes.set(xlabel="Predicted probability", ylabel="Observed share of cases", xlim=(-0.02, 1), ylim=(-0.02, 1.02))
    axes.set(xticks=QUARTERS, yticks=QUARTERS)
    guide(axes)
    slope = "" if calibrated.slope is None else f", slope {calibrated.slope:.2f}"
    axes.text(1, 0.02, f"Brier {calibrated.brier:.2f}{slope}", ha="right", va="bottom", size=8.5)
    return bins


@chart("Held-out scores", "A bar for each sample: its mean score from models that never saw it.")
def scores(canvas: Canvas, predictions: pd.DataFrame, labels: Sequence[str], styles: Styles) -> pd.DataFrame:
    """With more than two labels, a sample's score is that of its true class."""
    if predictions.empty:
        raise NothingToPlot("no sample was scored")
    many = len(labels) > 2
    if many:
        predictions = predictions.assign(score=[row[f"score_{row['label']}"] for row in predictions.to_dict("records")])
    means = predictions.groupby(["sample", "label"], sort=False, as_index=False)[["score"]].mean()
    means = means.sort_values("score", kind="stable")
    if many:
        means = means.sort_values("label", key=lambda names: names.map(list(labels).index), kind="stable")
    axes, place = canvas.panel(WHOLE, 1.7), np.arange(len(means))
    hover = [f"{row.sample} ({row.label}): {row.score:.2f}" for row in means.itertuples()]
    colours = [styles[label].colour for label in means["label"]]
    canvas.rectangles(axes, (place - 0.42, place + 0.42), (0, means["score"]), colours, hover)
    axes.set(ylabel="True class's score" if many else "Score", ylim=(0, 1), yticks=(0, 0.5, 1))
    axes.set(xlabel="Samples", xlim=(-0.8, len(means) - 0.2), xticks=[])
    canvas.legend({label: Style(styles[label].colour, "s") for label in labels})
    return means


@chart("Predicted against observed", "Each sample's mean prediction from models that never saw it.")
def predicted(canvas: Canvas, predictions: pd.DataFrame, outcome: str) -> pd.DataFrame:
    if predictions.empty:
        raise NothingToPlot("no sample was scored")
    means = (
        predictions.astype({"label": float}).groupby("sample", sort=False, as_index=False)[["label", "score"]].mean()
    )
    axes = canvas.panel(*SQUARE)
    hover = [f"{row.sample}: observed {row.label:.4g}, predicted {row.score:.4g}" for row in means.itertuples()]
    canvas.points(axes, means["label"], means["score"], hover, Style(BLUE), 16)
    axes.set(xlabel=f"Observed {shorten(outcome)}", ylabel=f"Predicted {shorten(outcome)}")
    guide(axes)
    return means


@chart("The effect of panel size", "Nested estimates. Picking the best size from this plot overstates it.")
def auc_by_size(canvas: Canvas, by_size: Sequence[SizeAuc] | None, measure: str) -> pd.DataFrame:
    table = pd.DataFrame(by_size or [], columns=["size", "auc"]).dropna()
    if table.empty:
        raise NothingToPlot("no panel was evaluated")
    axes = canvas.panel(*SQUARE)
    axes.plot(table["size"], table["auc"], color=BLUE)
    hover = [f"At most {size} markers: {auc:.3f}" for size, auc in table.itertuples(index=False)]
    canvas.points(axes, table["size"], table["auc"], hover, Style(BLUE), 28)
    axes.set(xlabel="Most markers allowed", ylabel=measure, ylim=(min(0.45, table["auc"].min() - 0.05), 1.01))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    guide(axes, y=0.5)
    return table


def _checks(performance: Performance) -> list[tuple[str, float | None, Sequence[float] | None]]:
    def estimate(name: str, found: Estimate | AsQpcr | None) -> tuple[str, Any, Any]:
        return name, found and found.auc, found and found.interval

    gain, baselines = performance.covariate_gain, performance.baselines or {}
    return [
        ("The panel", performance.auc, performance.auc_interval),
        *(estimate(f"Matched on {variable.name}", variable.matched) for variable in performance.confounding.variables),
        estimate("Each batch left out in turn", performance.leave_one_batch_out),
        estimate("Normalised as qPCR would be", performance.qpcr),
        ("The panel with covariates", gain.combined_auc if gain else None, None),
        ("Covariates alone", gain.covariates_auc if gain else None, None),
        *((f"Baseline: {name.replace('_', ' ').replace('pca', 'PCA')}", auc, None) for name, auc in baselines.items()),
        ("Technical variables alone", performance.technical_auc, None),
    ]


@chart(
    "Does the signal hold up?",
    "A true signal survives when only samples alike in batch, depth or quality are compared, and technical variables "
    "alone stay near 0.5. Bars are 95% intervals.",
)
def robustness(canvas: Canvas, performance: Performance, measure: str) -> pd.DataFrame:
    rows = [
        (name, auc, *(interval or (np.nan, np.nan))) for name, auc, interval in _checks(performance) if auc is not None
    ]
    if not rows:
        raise NothingToPlot("no panel was evaluated")
    table = pd.DataFrame(rows, columns=["check", "auc", "low", "high"]).astype({"low": float, "high": float})
    axes = canvas.panel(HALF, 0.7 + 0.28 * len(table))
    for place, (name, auc, low, high) in enumerate(table.itertuples(index=False)):
        colour = INK if name == "The panel" else GREY if name.endswith("alone") or name.startswith("Baseline") else BLUE
        axes.plot([low, high], [place, place], color=colour, solid_capstyle="butt")
        hover = f"{name}: {auc:.3f}" + ("" if np.isnan(low) else f" ({low:.2f} to {high:.2f})")
        canvas.points(axes, [auc], [place], [hover], Style(colour), 34)
        axes.text(1.03, place, f"{auc:.2f}", va="center", size=8.5, transform=axes.get_yaxis_transform())
    axes.set(xlabel=measure, xlim=(min(0.4, np.nanmin(table[["auc", "low"]]) - 0.03), 1))
    name_rows(axes, list(table["check"]))
    guide(axes, x=0.5)
    return table


@chart(
    "Permutation test", "The whole analysis repeated on labels shuffled within batches; the line is the real result."
)
def permutations(canvas: Canvas, permutation: Permutation, observed: float, measure: str) -> pd.DataFrame:
    table = pd.DataFrame({"null_auc": permutation.null_aucs}).dropna()
    counts, edges = np.histogram(table["null_auc"], np.linspace(0, 1, 41))
    axes = canvas.panel(*SQUARE)
    hover = [f"{count} shuffles from {edge:.3f}" for count, edge in zip(counts, edges, strict=False)]
    canvas.rectangles(axes, (edges[:-1], edges[1:]), (0, counts), PALE, hover)
    top = max(counts.max(), 1) * 1.1
    canvas.line(axes, [observed] * 2, [0, top], f"Real labels: {observed:.3f}", INK)
    axes.set(xlabel=measure, ylabel="Shuffles", xlim=(0, 1), ylim=(0, top), title=f"p = {permutation.p_value:.2g}")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    return table
