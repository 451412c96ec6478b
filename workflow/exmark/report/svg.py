"""Turn a matplotlib figure into compact SVG with hover labels, fit both for a file and for a page."""

import hashlib
import io
import re
from collections.abc import Sequence
from html import escape

from matplotlib.figure import Figure

# Text is measured in the font that matplotlib ships, so that layout is the same everywhere, and shown in these,
# which are no wider.
FONTS = "Helvetica, Arial, 'Liberation Sans', 'DejaVu Sans', sans-serif"
HOVER_SCHEME = "hover:"

# matplotlib escapes `<` and `>` in text, so users' names can never match a pattern that starts at a tag.
_TAG = re.compile(r"<[^>]+>")
_HOVER_LINK = re.compile(rf'<a xlink:href="{HOVER_SCHEME}(\d+)"[^>]*>(.*?)</a>')
_LONE_SHAPE = re.compile(r"<(use|path) ([^>]*)/>")
_DEFINITION = re.compile(r'<(?:path|clipPath) id="([^"]+)"')
_NOISE = re.compile(r'(?<=^<g) id="[^"]*"| font-family: [^;"]*;?| transform="rotate\(-0 [^"]*"')
_SPARE_DIGITS = re.compile(r"(?<=\.\d\d)\d+")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def to_svg(figure: Figure, hover_labels: Sequence[str], title: str) -> str:
    """A shape whose URL is `hover:<n>` gets the n-th label as its `<title>`."""
    stream = io.StringIO()
    figure.savefig(stream, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    svg = stream.getvalue()
    svg = re.sub(r">\s*\n\s*<", "><", svg[svg.index("<svg") :])

    # A page holds many figures, and their IDs must not clash.
    prefix = hashlib.sha256(svg.encode()).hexdigest()[:6]
    ids = {name: f"f{prefix}{number}" for number, name in enumerate(_DEFINITION.findall(svg))}

    def compact(match: re.Match[str]) -> str:
        tag = _NOISE.sub("", match[0]).replace(" \n", " ").replace("\n", " ")
        if not tag.startswith("<image"):
            tag = _SPARE_DIGITS.sub("", tag)
        return re.sub(r'(?:(?<=#)|(?<=id="))\w+', lambda name: ids.get(name[0], name[0]), tag)

    def labelled(match: re.Match[str]) -> str:
        label = f"<title>{escape(hover_labels[int(match[1])], quote=False)}</title>"
        shape = _LONE_SHAPE.fullmatch(match[2])
        return f"<{shape[1]} {shape[2]}>{label}</{shape[1]}>" if shape else f"<g>{label}{match[2]}</g>"

    svg = _HOVER_LINK.sub(labelled, _TAG.sub(compact, svg))
    root = f'<svg role="img" aria-label="{escape(title)}" font-family="{FONTS}"'
    return _NOT_IN_XML.sub("\ufffd", svg.replace("<svg", root, 1))
