"""Colours, type and labels shared by all figures. The colour-blind-safe palettes are Okabe and Ito's, and Tol's."""

from collections.abc import Iterable
from typing import Any, NamedTuple

BLUE, VERMILION, INK, GREY, PALE = "#0072b2", "#d55e00", "#1f2933", "#8b949e", "#d5dae0"
OKABE_ITO = (BLUE, VERMILION, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
TOL_MUTED = ("#332288", "#44aa99", "#ddcc77", "#cc6677", "#88ccee", "#117733", "#aa4499", "#999933", "#882255")
TOL_LIGHT = ("#77aadd", "#ee8866", "#eedd88", "#ffaabb", "#99ddff", "#44bb99", "#bbcc33", "#aaaa00")
SHAPES = "o^sDvP"

# Figure widths in inches: the whole page, and two or three abreast.
WHOLE, HALF, THIRD = 10.0, 4.85, 3.15

RC_PARAMS: dict[str, Any] = {
    "font.family": "DejaVu Sans",
    "font.size": 9,
    "text.parse_math": False,  # A name such as `$x$` is text.
    "text.color": INK,
    "text.hinting": "no_hinting",
    "svg.fonttype": "none",
    "svg.hashsalt": "exmark",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": INK,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.7,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.formatter.useoffset": False,
    "xtick.color": INK,
    "ytick.color": INK,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "xtick.major.size": 3,
    "ytick.major.size": 3,
    "xtick.major.width": 0.7,
    "ytick.major.width": 0.7,
    "lines.linewidth": 1.5,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "legend.handletextpad": 0.3,
    "legend.columnspacing": 1.0,
    "legend.borderaxespad": 0.2,
}


class Style(NamedTuple):
    colour: str
    shape: str = "o"


Styles = dict[str, Style]


def styles_for(names: Iterable[str], palette: tuple[str, ...] = OKABE_ITO) -> Styles:
    """A colour for each name in turn; once the colours run out, the shape changes."""
    return {
        name: Style(palette[number % len(palette)], SHAPES[number // len(palette) % len(SHAPES)])
        for number, name in enumerate(dict.fromkeys(names))
    }


def shorten(name: str, longest: int = 24) -> str:
    """For axes and legends; hover labels and tables keep the whole name."""
    if len(name) <= longest:
        return name
    return f"{name[: longest // 2]}…{name[-(longest - 1 - longest // 2) :]}"


def rounded_count(count: float) -> str:
    """Such as 300, 20k or 1.5M."""
    for size, unit in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if count >= size:
            return f"{count / size:.3g}{unit}"
    return f"{count:.3g}"
