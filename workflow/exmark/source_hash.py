"""A hash that changes when any of the code behind a file does, which neither Snakemake nor numba notices."""

import hashlib
import re
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# Matches imports, and the "module:Class" entries of the method tables.
_MENTION = re.compile(r"\bexmark((?:\.\w+)*)(?: import (\([^)]*\)|.*))?")


@cache
def _mentioned_by(source: Path) -> frozenset[Path]:
    modules = set()
    for dotted, imported in _MENTION.findall(source.read_text(encoding="utf-8")):
        stem = PACKAGE.joinpath(*dotted.split("."))
        modules |= {stem, *(stem / name for name in re.findall(r"\w+", imported))}
    return frozenset(file for module in modules if (file := module.with_suffix(".py")).is_file())


@cache
def code_hash(script: Path) -> str:
    """A hash of a file, the package's modules that it reaches, and the templates beside those."""
    reached, pending = set[Path](), {script}
    while pending:
        reached |= pending
        pending = {module for source in pending for module in _mentioned_by(source)} - reached
    templates = {file for folder in {source.parent for source in reached} for file in folder.glob("templates/*.*")}
    digests = sorted(hashlib.sha256(file.read_bytes()).digest() for file in reached | templates)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]
