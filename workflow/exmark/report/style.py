"""Colours and sizes shared by all figures. The colour-blind-safe palettes are Okabe and Ito's, and Tol's."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

BLUE, VERMILION, INK, GREY, PALE = "#0072b2", "#d55e00", "#1f2933", "#8b949e", "#d5dae0"
OKABE_ITO = (BLUE, VERMILION, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
TOL_MUTED = ("#332288", "#44aa99", "#ddcc77", "#cc6677", "#88ccee", "#117733", "#aa4499", "#999933", "#882255")
TOL_LIGHT = ("#77aadd", "#ee8866", "#eedd88", "#ffaabb", "#99ddff", "#44bb99", "#bbcc33", "#aaaa00")
BLUES = ("#f7fbff", "#6baed6", "#08519c")
BLUE_TO_RED = ("#053061", "#4393c3", "#f7f7f7", "#d6604d", "#67001f")
# Corners, for a radius of 1. The first is a circle.
SHAPES: tuple[tuple[tuple[float, float], ...], ...] = (
    (),
    ((0, -1.3), (1.2, 0.9), (-1.2, 0.9)),
    ((-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)),
    ((0, -1.3), (1.3, 0), (0, 1.3), (-1.3, 0)),
    ((0, 1.3), (1.2, -0.9), (-1.2, -0.9)),
)
CIRCLE, TRIANGLE, SQUARE, DIAMOND = range(4)

# Figure widths in pixels: the whole page, and two or three abreast.
WHOLE, HALF, THIRD = 960, 468, 304


class Style(NamedTuple):
    colour: str
    shape: int = CIRCLE


Styles = dict[str, Style]


def styles_for(names: Iterable[str], palette: tuple[str, ...] = OKABE_ITO) -> Styles:
    """A colour for each name in turn; once the colours run out, the shape changes."""
    return {
        name: Style(palette[number % len(palette)], number // len(palette) % len(SHAPES))
        for number, name in enumerate(dict.fromkeys(names))
    }


def shades(shares: ArrayLike, stops: Sequence[str]) -> list[str]:
    """The colours that lie these shares of the way through the stops."""
    channels = np.array([list(bytes.fromhex(stop[1:])) for stop in stops]).T
    places = np.linspace(0, 1, len(stops))
    mixed = np.column_stack([np.interp(np.nan_to_num(np.asarray(shares, float)), places, one) for one in channels])
    return [f"#{bytes(colour).hex()}" for colour in mixed.round().astype(int).tolist()]
