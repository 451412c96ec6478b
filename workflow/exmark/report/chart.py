"""One drawing gives the page's figure, the vector file and the table behind it."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Concatenate, ParamSpec

import matplotlib.style
import pandas as pd

from exmark.cohort.tables.writing import write_frame
from exmark.report.canvas import Canvas
from exmark.report.style import RC_PARAMS
from exmark.report.svg import to_svg

Arguments = ParamSpec("Arguments")


class NothingToPlot(Exception):
    """The reason, which the page shows in the figure's place."""


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    caption: str
    svg: str = ""  # Empty when there was nothing to draw; the caption then says why.
    table: pd.DataFrame | None = None
    width: float = 0  # In inches.
    height: float = 0

    def save(self, folder: Path) -> None:
        if self.table is not None:
            (folder / f"{self.name}.svg").write_text(self.svg, encoding="utf-8")
            write_frame(folder / f"{self.name}.tsv", self.table.reset_index(drop=True))


def chart(
    title: str, caption: str
) -> Callable[[Callable[Concatenate[Canvas, Arguments], pd.DataFrame]], Callable[Arguments, Chart]]:
    """Makes a function that draws on a canvas, and returns what it drew as a table, into one that gives a Chart."""

    def decorate(draw: Callable[Concatenate[Canvas, Arguments], pd.DataFrame]) -> Callable[Arguments, Chart]:
        @wraps(draw)
        def make(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Chart:
            try:
                with matplotlib.style.context(["default", RC_PARAMS]), warnings.catch_warnings():
                    # The browser supplies the letters that the measuring font lacks.
                    warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
                    canvas = Canvas()
                    table = draw(canvas, *args, **kwargs)
                    svg = to_svg(canvas.figure, canvas.hover_labels, title)
            except NothingToPlot as reason:
                return Chart(draw.__name__, title, f"Nothing to plot: {reason}.")
            return Chart(draw.__name__, title, caption, svg, table, *canvas.figure.get_size_inches())

        return make

    return decorate
