"""SVG elements, in pixels. Users' text passes through `escaped`, so it stays text."""

import html
import re
import textwrap

from exmark.report.style import INK, SHAPES

FONT = f'font-family="Helvetica, Arial, \'Liberation Sans\', sans-serif" font-size="12" fill="{INK}"'
LINE = 14  # the height of a line of text
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def escaped(words: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", html.escape(words))


def width_of(words: str) -> float:
    """About what the widest likely font needs, since only the reader's browser can measure."""
    return sum(
        4.4 if letter in " .,:;|'()-/ijlftrI" else 12 if letter in "mwMW%+=" or letter > "\u2e7f" else 7.6
        for letter in words
    ) + 1.2 * sum(map(str.isupper, words))


def wrapped(words: str, width: float, most_lines: int = 2) -> list[str]:
    if (needed := width_of(words)) <= width:
        return [words]
    letters = max(int(len(words) * width / needed), 2)
    lines = textwrap.wrap(words, letters) if most_lines > 1 else []
    if 0 < len(lines) <= most_lines:
        return lines
    fitting = words if len(words) <= letters * most_lines else words[: letters * most_lines - 1] + "…"
    return [fitting[at : at + letters] for at in range(0, len(fitting), letters)]


def text(x: float, y: float, words: str, anchor: str = "start", turn: int = 0, look: str = "") -> str:
    """Centred on `y`, and turned anticlockwise about its anchor."""
    turned = f' transform="rotate({-turn} {x:.1f} {y:.1f})"' if turn else ""
    return f'<text x="{x:.1f}" y="{y + 4:.1f}" text-anchor="{anchor}"{turned} {look}>{escaped(words)}</text>'


def element(tag: str, attributes: str, label: str = "") -> str:
    """The label shows when the reader points at it."""
    return f"<{tag} {attributes}><title>{escaped(label)}</title></{tag}>" if label else f"<{tag} {attributes}/>"


def mark(x: float, y: float, shape: int, radius: float, label: str = "") -> str:
    if corners := " ".join(f"{x + across * radius:.1f},{y + down * radius:.1f}" for across, down in SHAPES[shape]):
        return element("polygon", f'points="{corners}"', label)
    return element("circle", f'cx="{x:.1f}" cy="{y:.1f}" r="{radius:.1f}"', label)
