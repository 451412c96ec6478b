"""The markers of one contrast: how often they were picked, and what they look like in the samples."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from exmark.cohort.feature_names import short_names
from exmark.report.canvas import Canvas, name_rows
from exmark.report.chart import NothingToPlot, chart
from exmark.report.style import (
    BLUE,
    HALF,
    OKABE_ITO,
    PALE,
    SHAPES,
    WHOLE,
    Style,
    Styles,
    rounded_count,
    shorten,
)

MOST_PANELS = 12
MOST_ROWS = 30
RUNNERS_UP = 6
Z_LIMIT = 2.5
LEVEL = "log2 abundance"


@dataclass(frozen=True)
class MarkerValues:
    """Kept apart from the samples' columns, because a marker may have any name."""

    samples: pd.DataFrame  # sample, label, group, batch
    values: pd.DataFrame  # a column for each marker

    def table(self) -> pd.DataFrame:
        if self.values.empty:
            raise NothingToPlot("there are no markers")
        return pd.concat([self.samples, self.values], axis=1)


def _grid(canvas: Canvas, features: Sequence[str], most_columns: int, row_height: float, ylabel: str) -> list[Axes]:
    """A titled panel for each of the first features, in rows of even length."""
    count, names = min(len(features), MOST_PANELS), short_names(features)
    if max(map(len, names)) > 22:
        most_columns = min(most_columns, 4)
    columns = math.ceil(count / math.ceil(count / most_columns))
    width = WHOLE if columns > most_columns / 2 else HALF
    panels = canvas.panels(count, columns, width, row_height)
    if count < len(features):
        canvas.figure.supxlabel(f"The first {count} of {len(features)}; the table has all.", size=8.5)
    for place, (axes, name) in enumerate(zip(panels, names, strict=False)):
        axes.set_title(shorten(name, int(width / columns * 13) - 3), size=8.5)
        axes.set_ylabel("" if place % columns else ylabel)
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    return panels


def _each_marker(
    canvas: Canvas, markers: MarkerValues, most_columns: int
) -> Iterator[tuple[Axes, pd.Series, list[str]]]:
    features = list(markers.values.columns)
    for axes, feature in zip(_grid(canvas, features, most_columns, 2.0, LEVEL), features, strict=False):
        values = markers.values[feature]
        yield (
            axes,
            values,
            [f"{name}: {value:.2f}" for name, value in zip(markers.samples["sample"], values, strict=True)],
        )


@chart(
    "Selection frequencies",
    "How often each feature was shortlisted as the samples were resampled. Blue bars are the panel, grey the "
    "runners-up. Recurrence alone is not evidence: chance features recur too.",
)
def frequencies(canvas: Canvas, picked: pd.DataFrame) -> pd.DataFrame:
    if picked.empty:
        raise NothingToPlot("no feature was shortlisted")
    in_panel = picked["in_panel"] == "yes"
    shown = picked[in_panel | ((~in_panel).cumsum() <= RUNNERS_UP)].head(MOST_ROWS)
    axes, place = canvas.panel(HALF, 0.7 + 0.19 * len(shown)), np.arange(len(shown))
    hover = [f"{row.feature}: {row.frequency:.0%}" for row in shown.itertuples()]
    colours = np.where(shown["in_panel"] == "yes", "#7fb8d8", PALE).tolist()
    canvas.rectangles(axes, (0, shown["frequency"]), (place - 0.38, place + 0.38), colours, hover)
    selectors = [name.removeprefix("frequency_") for name in shown.columns if name.startswith("frequency_")]
    if len(selectors) > 1:
        key = {name: Style(OKABE_ITO[-1 - at % 6], SHAPES[at % len(SHAPES)]) for at, name in enumerate(selectors)}
        for name, style in key.items():
            shares = shown[f"frequency_{name}"]
            canvas.points(axes, shares, place, [f"{name}: {share:.0%}" for share in shares], style, 14)
        canvas.legend(key)
    axes.set(xlabel="Share of resamples", xlim=(0, 1.02))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    name_rows(axes, short_names(shown["feature"].tolist()), 28)
    return picked


@chart(
    "Markers by group",
    "Normalised, batch-corrected values with medians and quartiles. These samples chose the markers, so expect "
    "smaller differences in new ones.",
)
def markers_by_group(canvas: Canvas, markers: MarkerValues, styles: Styles) -> pd.DataFrame:
    table, labels = markers.table(), markers.samples["label"]
    for axes, values, hover in _each_marker(canvas, markers, 5 if len(styles) < 4 else 4):
        canvas.strips(axes, values, labels, list(styles), hover, labels, styles)
    return table


@chart("Markers against the outcome", "Normalised, batch-corrected values.")
def markers_by_outcome(canvas: Canvas, markers: MarkerValues, outcome: str, styles: Styles) -> pd.DataFrame:
    table, samples = markers.table(), markers.samples
    for axes, values, hover in _each_marker(canvas, markers, 5):
        canvas.grouped_points(axes, samples["label"].astype(float), values, hover, samples["group"], styles)
        axes.set_xlabel(shorten(outcome))
        axes.locator_params("x", nbins=4)
    canvas.legend(styles)
    return table


@chart("Markers by batch", "The same values. A true marker differs between groups inside each batch.")
def markers_by_batch(
    canvas: Canvas, markers: MarkerValues, batches: Sequence[str], column: str, styles: Styles
) -> pd.DataFrame:
    table, samples = markers.table(), markers.samples
    for axes, values, hover in _each_marker(canvas, markers, 5 if len(batches) < 4 else 4):
        canvas.strips(axes, values, samples["batch"], batches, hover, samples[column], styles)
    canvas.legend(styles)
    return table


@chart("Heat map", "Each marker's z-score across the samples.")
def heat_map(canvas: Canvas, markers: MarkerValues, styles: Styles | None, outcome: str = "") -> pd.DataFrame:
    """Samples are grouped by label or, with no `styles`, sorted by the outcome."""
    markers.table()
    values, labels = markers.values.iloc[:, :MOST_ROWS], markers.samples["label"]
    scores = ((values - values.mean()) / values.std()).fillna(0)
    rank = labels.map(list(styles).index) if styles else labels.astype(float)
    trend = scores.mul(rank - rank.mean(), axis=0).mean()
    scores = scores[trend.sort_values(ascending=False, kind="stable").index]
    order = np.lexsort((scores @ np.sign(trend), rank))
    scores, samples, rank = scores.iloc[order], markers.samples.iloc[order], rank.iloc[order]

    axes, key = canvas.panels(2, 2, WHOLE, 0.65 + 0.2 * max(scores.shape[1], 4), width_ratios=(60, 1))
    place = np.arange(len(scores)) + (rank.to_numpy() * len(scores) / 150 if styles else 0)
    shade = colormaps["RdBu_r"]
    for row, feature in enumerate(scores):
        hover = [f"{name}: z = {score:.1f}" for name, score in zip(samples["sample"], scores[feature], strict=True)]
        colours = shade(scores[feature].to_numpy() / (2 * Z_LIMIT) + 0.5)
        canvas.rectangles(axes, (place, place + 1), (row - 0.47, row + 0.47), colours, hover)
    band = [styles[label].colour for label in samples["label"]] if styles else colormaps["cividis"](rank.rank(pct=True))
    hover = [f"{row.sample}: {row.label}" for row in samples.itertuples()]
    canvas.rectangles(axes, (place, place + 1), (-1.3, -0.7), band, hover)
    name_rows(axes, short_names(list(scores.columns)))
    axes.set(xlim=(0, place[-1] + 1), ylim=(scores.shape[1] - 0.5, -1.3), xticks=[])
    axes.set_xlabel("Samples" if styles else f"Samples, by rising {shorten(outcome)}")

    if markers.values.shape[1] > MOST_ROWS:
        axes.set_title(f"The first {MOST_ROWS} of {markers.values.shape[1]} markers")

    steps = np.linspace(-Z_LIMIT, Z_LIMIT, 21)
    canvas.rectangles(key, (0, 1), (steps[:-1], steps[1:]), shade(np.linspace(0, 1, 20)))
    key.set(xlim=(0, 1), ylim=(-Z_LIMIT, Z_LIMIT), xticks=[], yticks=(-2, 0, 2), title="z")
    key.yaxis.tick_right()
    for each in (axes, key):
        each.spines[:].set_visible(False)
    canvas.legend({label: Style(style.colour, "s") for label, style in (styles or {}).items()})
    return pd.concat([samples, scores], axis=1)


@chart(
    "Coverage under the peak markers",
    "Reads from all samples, with the peak shaded. Sharp edges mark a processed fragment; a ragged rise, decay.",
)
def peak_coverage(canvas: Canvas, peaks: pd.DataFrame) -> pd.DataFrame:
    """`peaks` has the columns feature, record, start, end, first_position and coverage."""
    if peaks.empty:
        raise NothingToPlot("no marker is a peak")
    tables, panels = [], _grid(canvas, peaks["feature"].tolist(), 4, 2.0, "Reads")
    for number, peak in enumerate(peaks.to_dict("records")):
        depth = np.array(peak["coverage"].split(","), float)
        positions = peak["first_position"] + np.arange(len(depth))
        tables.append(pd.DataFrame({"feature": peak["feature"], "position": positions, "coverage": depth}))
        if number < len(panels):
            axes, inside = panels[number], (positions >= peak["start"]) & (positions < peak["end"])
            hover = [f"Position {at}: {reads:,.0f} reads" for at, reads in zip(positions, depth, strict=True)]
            axes.axvspan(peak["start"], peak["end"], color="#e3f0f7", linewidth=0, zorder=0)
            canvas.rectangles(axes, (positions, positions + 1), (0, depth), np.where(inside, BLUE, "#aab1b9"), hover)
            axes.set(xlim=(positions[0], positions[-1] + 1), ylim=(0, None), xlabel=shorten(peak["record"], 22))
            axes.xaxis.set_major_locator(MaxNLocator(4 if positions[-1] < 1e4 else 2, integer=True))
            axes.xaxis.set_major_formatter("{x:.0f}")
            axes.yaxis.set_major_formatter(FuncFormatter(lambda count, _: rounded_count(count)))
    return pd.concat(tables)
