"""What a job's result depends on besides its input files, as text that changes when the result would."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from exmark.source_hash import code_hash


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
