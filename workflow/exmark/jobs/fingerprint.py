"""What a job's result depends on besides its input files, as text that changes when the result would."""

import hashlib
import json
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

PACKAGE = Path(__file__).resolve().parent.parent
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
    """A hash of a script, the package's modules that it reaches, and the templates beside those."""
    reached, pending = set[Path](), {script}
    while pending:
        reached |= pending
        pending = {module for source in pending for module in _mentioned_by(source)} - reached
    templates = {file for folder in {source.parent for source in reached} for file in folder.glob("templates/*.*")}
    digests = sorted(hashlib.sha256(file.read_bytes()).digest() for file in reached | templates)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]


def file_stamp(path: Path) -> list[int] | None:
    """Size and time, because Snakemake overlooks an input that was replaced by an older file."""
    if not path.exists():
        return None
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def fingerprint(script: Path, files: Iterable[Path], settings: dict[str, Any]) -> str:
    """One JSON string: Snakemake does not notice two params swapping values, nor changes inside objects."""
    stamps = [file_stamp(Path(file)) for file in files]
    return json.dumps({**to_jsonable_python(settings), "_code": code_hash(script), "_files": stamps})
