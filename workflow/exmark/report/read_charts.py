"""Where the reads went, and the test of mapping orders."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import NDArray

from exmark.report.canvas import INCHES_PER_LETTER, Canvas, name_rows, turned_by
from exmark.report.chart import NothingToPlot, chart
from exmark.report.style import (
    BLUE,
    HALF,
    INK,
    OKABE_ITO,
    PALE,
    TOL_LIGHT,
    TOL_MUTED,
    WHOLE,
    Style,
    Styles,
    shorten,
)

LEFTOVERS = {"other classes": "#5c6670", "unmapped": "#aab1b9", "discarded": "#e2e5e9"}
MOST_CLASSES = 12
FEWEST_LENGTHS = 25
MOST_ROWS = 12
MOST_NAMED_SAMPLES = 60


def _name_bars(axes: Axes, place: NDArray[np.float64], groups: pd.Series) -> None:
    """Samples below and groups above, where there is room."""
    axes.set(xlim=(-0.7, place[-1] + 0.7), xticks=[])
    if len(groups) <= MOST_NAMED_SAMPLES:
        axes.set_xticks(place, [shorten(sample, 16) for sample in groups.index], size=7.5, **turned_by(90))
    axes.tick_params(axis="x", length=0)
    for group in groups.unique():
        own = place[groups == group]
        letters = int(len(own) / len(place) * WHOLE / INCHES_PER_LETTER) + 2
        if letters >= min(len(group), 6):
            axes.text(own.mean(), 1.015, shorten(group, letters), ha="center", va="bottom")


def _stack_by_sample(canvas: Canvas, shares: pd.DataFrame, groups: pd.Series, axis_label: str) -> pd.DataFrame:
    """A bar for each sample (the index), in the order of `groups`."""
    shares = shares.fillna(0)
    if not shares.to_numpy().any():
        raise NothingToPlot("there are no reads")
    shares = shares.loc[groups.index, shares.any()]
    classes = list(shares.drop(columns=list(LEFTOVERS), errors="ignore").mean().sort_values(ascending=False).index)
    drawn = shares.assign(**{"other classes": shares[classes[MOST_CLASSES:]].sum(axis=1)})
    colours = dict(zip(classes[:MOST_CLASSES], TOL_MUTED + TOL_LIGHT, strict=False))
    colours |= {name: colour for name, colour in LEFTOVERS.items() if name in drawn and drawn[name].any()}

    drawn, upright = drawn[list(colours)], len(shares) > MOST_ROWS
    axes = canvas.panel(WHOLE, 2.9 if upright else 0.7 + 0.26 * len(shares))
    place = np.arange(len(shares)) + groups.factorize()[0] * len(shares) / 80 * upright
    half_width = 0.43 if len(shares) <= MOST_NAMED_SAMPLES else 0.5
    for (name, colour), tops in zip(colours.items(), drawn.to_numpy().cumsum(axis=1).T, strict=True):
        hover = [f"{sample}\n{name}: {share:.1%}" for sample, share in drawn[name].items()]
        edges = (place - half_width, place + half_width), (tops - drawn[name], tops)
        canvas.rectangles(axes, *(edges if upright else edges[::-1]), colour, hover)
    if upright:
        axes.set(ylim=(0, 1), ylabel=axis_label)
        _name_bars(axes, place, groups)
    else:
        axes.set(xlim=(0, 1), xlabel=axis_label)
        name_rows(axes, [f"{sample} ({group})" if group else str(sample) for sample, group in groups.items()], 40)
    (axes.yaxis if upright else axes.xaxis).set_major_formatter(PercentFormatter(1))
    canvas.legend({name: Style(colour, "s") for name, colour in colours.items()})
    return pd.concat([groups, shares], axis=1).reset_index()


@chart(
    "Where the reads went", "Every sequenced read, by the class it was given. Discarded reads were lost in trimming."
)
def read_fates(canvas: Canvas, fates: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    return _stack_by_sample(canvas, fates.drop(columns="input").div(fates["input"], axis=0), groups, "Share of reads")


@chart("RNA classes", "Each sample's counts, by the class that the features' names give.")
def class_shares(canvas: Canvas, shares: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    return _stack_by_sample(canvas, shares, groups, "Share of counts")


@chart("Insert lengths", "A line for each sample. miRNAs peak at 22 nt, and tRNA and Y RNA fragments near 32 nt.")
def insert_lengths(canvas: Canvas, lengths: pd.DataFrame, groups: pd.Series, styles: Styles) -> pd.DataFrame:
    lengths = lengths[lengths.sum(axis=1) > 0]
    if lengths.empty:
        raise NothingToPlot("trimming kept no reads")
    shares = lengths.div(lengths.sum(axis=1), axis=0)
    shares = shares.reindex(columns=range(int(shares.columns.min()), int(shares.columns.max()) + 1), fill_value=0)
    # A few very long inserts must not squeeze the rest into a corner.
    drawn = shares.iloc[:, : max(int((shares.mean().cumsum() < 0.99).sum()) + 3, FEWEST_LENGTHS)]
    axes = canvas.panel(HALF, 2.9)
    opacity = float(np.clip(3 / np.sqrt(len(shares)), 0.15, 0.9))
    for sample, row in zip(drawn.index, drawn.to_numpy(), strict=True):
        canvas.line(axes, drawn.columns, row, sample, styles[groups[sample]].colour, linewidth=0.9, alpha=opacity)
    axes.set(xlabel="Insert length (nt)", ylabel="Share of kept reads", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    canvas.legend(styles)
    return shares.rename_axis(index="sample").reset_index()


@chart(
    "Mapping orders tested",
    "The order decides between classes when the evidence cannot, or always if it is fixed. Each order is scored by the "
    "share of mapped reads that it alone is expected to put in their true class.",
)
def order_scores(canvas: Canvas, orders: pd.DataFrame) -> pd.DataFrame:
    orders = orders.dropna(subset="score")
    if orders.empty:
        raise NothingToPlot("no read was mapped")
    axes = canvas.panel(HALF, 2.9)
    low, high = orders["score"].min(), orders["score"].max()
    counts, edges = np.histogram(orders["score"], 40, (min(low, high - 0.01), high))
    hover = [f"{count} orders score from {edge:.2%}" for count, edge in zip(counts, edges, strict=False)]
    canvas.rectangles(axes, (edges[:-1], edges[1:]), (0, counts), PALE, hover)
    named = orders[orders["chosen"] | orders["name"].isin(["best", "exSEEK", "exceRpt"])]
    key = {}
    for number, row in enumerate(named.to_dict("records")):
        label = f"{'chosen' if row['chosen'] else row['name']}: {row['score']:.1%}"
        key[label] = Style(OKABE_ITO[number % len(OKABE_ITO)])
        height = counts.max() * (1.25 - 0.09 * number)
        axes.plot([row["score"]] * 2, [0, height], color=key[label].colour, linewidth=1)
        canvas.points(axes, [row["score"]], [height], [f"{label}\n{row['order'].replace(',', ', ')}"], key[label], 40)
    axes.set(xlabel="Reads expected in their true class", ylabel="Orders", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    canvas.legend(key)
    return orders[["name", "order", "chosen", "score"]]


@chart(
    "How much the order matters",
    "Each class's share of mapped reads in the chosen order, and its range over all orders.",
)
def class_ranges(canvas: Canvas, ranges: pd.DataFrame) -> pd.DataFrame:
    ranges = ranges[ranges["highest"] > 0]
    if ranges.empty:
        raise NothingToPlot("no read was mapped")
    axes = canvas.panel(HALF, _height(ranges["class"].tolist()))
    place = np.arange(len(ranges))
    hover = [
        f"{row['class']}: {row['chosen']:.1%} (from {row['lowest']:.1%} to {row['highest']:.1%})"
        for row in ranges.to_dict("records")
    ]
    canvas.rectangles(axes, (ranges["lowest"], ranges["highest"]), (place - 0.25, place + 0.25), PALE, hover)
    canvas.points(axes, ranges["chosen"], place, hover, Style(BLUE), 30)
    axes.set(xlabel="Share of mapped reads", xlim=(-0.01, None))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    name_rows(axes, ranges["class"].tolist())
    return ranges


@chart("Overlaps between classes", "The percentage of each row's reads that also match the column's class.")
def class_overlaps(canvas: Canvas, overlaps: pd.DataFrame) -> pd.DataFrame:
    classes = overlaps.loc[overlaps["reads"] > 0, "class"].unique().tolist()
    if len(classes) < 2:
        raise NothingToPlot("reads matched fewer than two classes")
    shares = (
        overlaps.pivot_table("share", "class", "other").reindex(index=classes, columns=classes).fillna(0).to_numpy()
    )
    axes = canvas.panel(HALF, _height(classes))
    rows, columns = np.nonzero(~np.eye(len(classes), dtype=bool))
    cells = shares[rows, columns]
    hover = [
        f"{share:.1%} of {classes[row]} reads also match {classes[column]}"
        for row, column, share in zip(rows, columns, cells, strict=True)
    ]
    colours = colormaps["Blues"](0.03 + 0.85 * np.sqrt(cells))
    canvas.rectangles(axes, (columns - 0.47, columns + 0.47), (rows - 0.45, rows + 0.45), colours, hover)
    for row, column, share in zip(rows.tolist(), columns.tolist(), cells, strict=True):
        if share >= 0.005:
            colour = "white" if share > 0.4 else INK
            axes.text(
                column, row, f"{share * 100:.0f}", ha="center", va="center", size=7.5, color=colour, in_layout=False
            )
    axes.set_xlim(-0.5, len(classes) - 0.5)
    canvas.name_columns(axes, classes)
    name_rows(axes, classes)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return overlaps


def _height(classes: Sequence[str]) -> float:
    return 0.9 + 0.23 * len(classes)
