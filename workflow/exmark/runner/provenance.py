"""The record of what made a set of results: the effective config, the versions and the inputs' checksums."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from exmark.checksums import sha256
from exmark.cohort.tables.writing import write_table


def write_config(path: Path, config: dict[str, Any]) -> None:
    path.write_text(yaml.safe_dump(config, sort_keys=False, allow_unicode=True), encoding="utf-8")


def write_versions(path: Path, found: dict[str, str]) -> None:
    write_table(path, ["software", "version"], found.items())


def write_checksums(path: Path, files: Iterable[str], library_summaries: Iterable[str]) -> None:
    """FASTQ files were hashed while they were trimmed, so they are not read again."""
    lanes = (lane for summary in library_summaries for lane in json.loads(Path(summary).read_bytes())["lanes"])
    rows = [(file, sha256(Path(file))) for file in files] + [(lane["file"], lane["sha256"]) for lane in lanes]
    write_table(path, ["file", "sha256"], rows)
