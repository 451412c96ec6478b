"""What normalisation and batch removal did, and how the alternatives compare."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import Normalize

from exmark.report.canvas import Canvas, guide, name_rows
from exmark.report.chart import NothingToPlot, chart
from exmark.report.style import HALF, INK, VERMILION, WHOLE, Styles

STAGES = {"before": "Before", "after": "After"}
# Each measure's title and ideal value. Batches that mix more than by chance were over-corrected.
MEASURES = {
    "uca": ("Class separation (UCA) ↑", 1),
    "mknn": ("Batch mixing (mKNN) → 1", 1),
    "rle_spread": ("RLE spread ↓", 0),
    "batch_variance": ("Variance from batch ↓", 0),
}


def _draw_pca(canvas: Canvas, pca: pd.DataFrame, column: str, styles: Styles) -> pd.DataFrame:
    width = HALF if pca["batch"].nunique() > 1 else WHOLE  # With batches, two figures stand abreast.
    pca = pca.dropna(subset=["pc1", "pc2"])
    if pca.empty:
        raise NothingToPlot("PCA needs at least three samples with reads")
    for axes, (stage, title) in zip(canvas.panels(2, 2, width, 2.6), STAGES.items(), strict=True):
        points = pca[pca["stage"] == stage]
        hover = [
            f"{row['sample']}\n{row['group']}" + (f", batch {row['batch']}" if row["batch"] else "")
            for row in points.to_dict("records")
        ]
        canvas.grouped_points(axes, points["pc1"], points["pc2"], hover, points[column], styles)
        x, y = (f"PC{axis} ({points[f'pc{axis}_variance'].max():.0%})" for axis in (1, 2))
        axes.set(title=title, xlabel=x, ylabel=y)
        axes.locator_params(nbins=4)
    canvas.legend(styles)
    return pca


@chart("PCA by group", "Log counts per million before, and the configured normalisation and batch removal after.")
def pca_by_group(canvas: Canvas, pca: pd.DataFrame, styles: Styles) -> pd.DataFrame:
    return _draw_pca(canvas, pca, "group", styles)


@chart("PCA by batch", "The same points. Batches should mix after correction.")
def pca_by_batch(canvas: Canvas, pca: pd.DataFrame, styles: Styles) -> pd.DataFrame:
    return _draw_pca(canvas, pca, "batch", styles)


@chart(
    "Relative log expression",
    "Median and quartiles of each sample's difference from the cohort, over features. Well-normalised samples are "
    "centred on zero and equally narrow.",
)
def relative_log_expression(canvas: Canvas, rle: pd.DataFrame, column: str, styles: Styles) -> pd.DataFrame:
    rle = rle.dropna(subset="median")
    if rle.empty:
        raise NothingToPlot("it needs at least two samples with reads")
    rle = rle.sort_values(column, key=lambda names: names.map(list(styles).index), kind="stable")
    panels = canvas.panels(2, 2, WHOLE, 2.1)
    panels[1].sharey(panels[0])
    for axes, (stage, title) in zip(panels, STAGES.items(), strict=True):
        boxes = rle[rle["stage"] == stage]
        place = np.arange(len(boxes))
        hover = [f"{row.sample}: {row.median:.2f} ({row.lower:.2f} to {row.upper:.2f})" for row in boxes.itertuples()]
        colours = [(styles[name].colour, 0.7) for name in boxes[column]]
        canvas.rectangles(axes, (place - 0.42, place + 0.42), (boxes["lower"], boxes["upper"]), colours, hover)
        axes.plot(place, boxes["median"], "o", color=INK, markersize=2.5 if len(boxes) < 80 else 1.3, mew=0)
        axes.set(title=title, xlabel=f"Samples, by {column}", xticks=[], xlim=(-1, len(boxes)))
        guide(axes, y=0)
    panels[0].set_ylabel("log2 difference")
    canvas.legend(styles)
    return rle


@chart(
    "Every normaliser with every batch remover",
    "Darker is better, and the pair in use is outlined. These figures use all samples and their groups, so choosing "
    "by them can inflate the AUC; the setting auto chooses inside each training fold instead.",
)
def method_comparison(canvas: Canvas, comparison: pd.DataFrame) -> pd.DataFrame:
    shown = [name for name in MEASURES if comparison[name].notna().any()]
    if not shown:
        raise NothingToPlot("no method could be scored on these samples")
    rows, normalizers = comparison["normalization"].factorize()
    columns, removers = comparison["batch_removal"].factorize()
    width = min(WHOLE, max(HALF, 1.2 + len(shown) * max(1.9, 0.45 * len(removers))))
    panels = canvas.panels(len(shown), len(shown), width, 0.95 + 0.24 * len(normalizers))
    for axes, name in zip(panels, shown, strict=True):
        (title, ideal), values = MEASURES[name], comparison[name].to_numpy(float)
        # A floor on the range keeps negligible differences from looking large.
        merit = -np.abs(values - ideal)
        best = np.nanmax(merit)
        merit = Normalize(min(np.nanmin(merit), best - 0.05), best)(merit).filled(np.nan)
        hover = [
            f"{row['normalization']} with {row['batch_removal']}: " + (row["note"] or f"{row[name]:.3f}")
            for row in comparison.to_dict("records")
        ]
        colours = colormaps["Blues"].with_extremes(bad="#f3f4f6")(0.05 + 0.5 * merit)
        canvas.rectangles(axes, (columns - 0.48, columns + 0.48), (rows - 0.46, rows + 0.46), colours, hover)
        for column, row, value, chosen in zip(columns, rows, values, comparison["chosen"], strict=True):
            text = "\N{EN DASH}" if np.isnan(value) else f"{value:.2f}"
            axes.text(column, row, text, ha="center", va="center", size=7.5, in_layout=False)
            if chosen:
                corners = np.array([[-1, 1, 1, -1, -1], [-1, -1, 1, 1, -1]]) * 0.48
                axes.plot(column + corners[0], row + corners[1], color=VERMILION, clip_on=False)
        axes.set(title=title, xlim=(-0.5, len(removers) - 0.5))
        canvas.name_columns(axes, list(removers))
        name_rows(axes, list(normalizers))
        axes.tick_params(length=0, labelleft=axes is panels[0])
        axes.spines[:].set_visible(False)
    return comparison
