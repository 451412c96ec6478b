"""A matplotlib figure whose marks carry hover labels."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from exmark.report.style import GREY, INK, Style, shorten
from exmark.report.svg import HOVER_SCHEME

MOST_LEGEND_ENTRIES = 24
FEWEST_FOR_QUARTILES = 5
INCHES_PER_LETTER = 0.075


class Canvas:
    def __init__(self) -> None:
        self.figure = Figure(layout=ConstrainedLayoutEngine(h_pad=0.06))
        self.hover_labels: list[str] = []

    def panel(self, width: float, height: float) -> Axes:
        return self.panels(1, 1, width, height)[0]

    def panels(self, count: int, columns: int, width: float, row_height: float, **grid: Any) -> list[Axes]:
        """`count` axes in reading order."""
        rows = math.ceil(count / columns)
        self.figure.set_size_inches(width, rows * row_height)
        cells = self.figure.add_gridspec(rows, columns, **grid)
        return [self.figure.add_subplot(cells[place]) for place in range(count)]

    def hover(self, labels: Iterable[str]) -> list[str]:
        """URLs that make shapes show these labels."""
        first = len(self.hover_labels)
        self.hover_labels.extend(labels)
        return [f"{HOVER_SCHEME}{number}" for number in range(first, len(self.hover_labels))]

    def points(
        self, axes: Axes, x: ArrayLike, y: ArrayLike, labels: Iterable[str], style: Style, size: float = 22
    ) -> None:
        across, up = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
        urls, known = np.array(self.hover(labels)), np.isfinite(across + up)
        if known.any():
            marks = axes.scatter(across[known], up[known], size, style.colour, marker=style.shape, linewidths=0)
            marks.set(urls=urls[known].tolist(), alpha=0.8 if len(up) > 12 else None, zorder=3)
            marks.set(clip_on=False, in_layout=False)

    def grouped_points(
        self,
        axes: Axes,
        x: ArrayLike,
        y: ArrayLike,
        labels: Iterable[str],
        groups: ArrayLike,
        styles: Mapping[str, Style],
    ) -> None:
        """The largest group is drawn first, so that it hides no other."""
        across, up, texts, members = np.asarray(x), np.asarray(y), np.array(list(labels), object), np.asarray(groups)
        names, sizes = np.unique(members, return_counts=True)
        size = float(np.clip(130 / math.sqrt(max(len(up), 1)), 6, 26))
        for name in names[np.argsort(-sizes, kind="stable")]:
            inside = members == name
            self.points(axes, across[inside], up[inside], texts[inside], styles[name], size)

    def rectangles(
        self, axes: Axes, x: tuple[Any, Any], y: tuple[Any, Any], colours: Any, labels: Iterable[str] = ()
    ) -> None:
        """`x` and `y` each give the rectangles' two edges."""
        left, right, bottom, top = np.broadcast_arrays(*(np.atleast_1d(np.asarray(edge, float)) for edge in (*x, *y)))
        corners = np.stack([[left, bottom], [right, bottom], [right, top], [left, top]]).transpose(2, 0, 1)
        shapes = PolyCollection(cast(Any, corners), facecolors=colours, linewidths=0, clip_on=False, in_layout=False)
        shapes.set_urls(self.hover(labels) or [None])
        axes.add_collection(shapes)

    def line(self, axes: Axes, x: ArrayLike, y: ArrayLike, label: str, colour: str, **look: Any) -> None:
        axes.plot(x, y, color=colour, url=self.hover([label])[0], clip_on=False, in_layout=False, **look)

    def legend(self, styles: Mapping[str, Style], axes: Axes | None = None, title: str = "", **place: Any) -> None:
        """Inside `axes`, or else above the whole figure, which grows to hold it."""
        if not any(styles) or len(styles) > MOST_LEGEND_ENTRIES:
            return
        names = [shorten(name, 36) for name in styles]
        keys = [Line2D([], [], color=colour, marker=shape, linestyle="") for colour, shape in styles.values()]
        if axes:
            axes.legend(keys, names, title=title, alignment="left", handlelength=1, **place)
            return
        width, height = self.figure.get_size_inches()
        needed = [0.3 + INCHES_PER_LETTER * len(name) for name in names]
        columns = len(names) if sum(needed) < width else max(1, int(width / max(needed)))
        self.figure.set_size_inches(width, height + 0.08 + 0.18 * math.ceil(len(names) / columns))
        self.figure.legend(keys, names, loc="outside upper left", ncols=columns, handlelength=1)

    def strips(
        self,
        axes: Axes,
        values: ArrayLike,
        columns: ArrayLike,
        order: Sequence[str],
        labels: Iterable[str],
        groups: ArrayLike,
        styles: Mapping[str, Style],
    ) -> None:
        """Every sample as a point in its column, over that column's median and quartiles."""
        up, place = np.asarray(values, float), {name: number for number, name in enumerate(order)}
        across = np.array([place[name] for name in np.asarray(columns)])
        # Steps of the golden ratio spread neighbouring values apart, the same way every time.
        jitter = np.empty(len(up))
        jitter[np.lexsort((up, across))] = np.arange(len(up)) * 0.618034 % 1 - 0.5
        self.grouped_points(axes, across + 0.5 * jitter, up, labels, groups, styles)
        filled = np.unique(across[np.isfinite(up)])
        if len(filled):
            low, median, high = np.transpose([np.nanpercentile(up[across == at], [25, 50, 75]) for at in filled])
            boxed = np.bincount(across)[filled] >= FEWEST_FOR_QUARTILES
            self.rectangles(axes, (filled[boxed] - 0.36, filled[boxed] + 0.36), (low[boxed], high[boxed]), "#e6e9ed")
            bars = [[(at - 0.36, level), (at + 0.36, level)] for at, level in zip(filled, median, strict=True)]
            axes.add_collection(LineCollection(bars, colors=INK, linewidths=1.2, zorder=4, in_layout=False))
        axes.set_xlim(-0.6, len(order) - 0.4)
        self.name_columns(axes, order)

    def name_columns(self, axes: Axes, names: Sequence[str]) -> None:
        """Tick labels, turned and then thinned when they would collide."""
        room = axes.get_position(original=True).width * self.figure.get_figwidth() / len(names)
        short = [shorten(name, 16) for name in names]
        turned = max(map(len, short)) * INCHES_PER_LETTER > room * 1.15
        step = math.ceil(0.1 / room) if turned else 1
        axes.set_xticks(
            range(0, len(names), step), short[::step], **(turned_by(45 if room > 0.2 else 90) if turned else {})
        )


def turned_by(degrees: int) -> dict[str, Any]:
    """For tick labels: anchored at their end, they stay in place in any font."""
    return {"rotation": degrees, "rotation_mode": "anchor", "ha": "right", "va": "center"}


def name_rows(axes: Axes, names: Sequence[str], longest: int = 32) -> None:
    """Rows from the top down."""
    axes.set_yticks(range(len(names)), [shorten(name, longest) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def guide(axes: Axes, *, x: float | None = None, y: float | None = None) -> None:
    """A dashed reference line: vertical, horizontal, or the diagonal when neither is given."""
    look: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": (0, (4, 3)), "zorder": 2}
    if x is not None:
        axes.axvline(x, **look)
    elif y is not None:
        axes.axhline(y, **look)
    else:
        middle = float(np.mean(axes.get_ylim()))
        axes.axline((middle, middle), slope=1, **look)
