"""The record of what made a set of results: the effective config, the versions and the inputs' checksums."""

import platform
import re
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml

from exmark import __version__
from exmark.assays.small_rna.reads.account import Account
from exmark.checksums import sha256
from exmark.cohort.tables.writing import write_table


def write_config(path: Path, config: dict[str, Any]) -> None:
    path.write_text(yaml.safe_dump(config, sort_keys=False, allow_unicode=True), encoding="utf-8")


def versions() -> dict[str, str]:
    """Of exmark, Python and the libraries that exmark requires."""
    required = [line for line in metadata.requires("exmark") or [] if "extra ==" not in line]
    names = [re.split(r"[^\w-]", line)[0] for line in required]
    return {"exmark": __version__, "python": platform.python_version()} | {n: metadata.version(n) for n in names}


def write_versions(path: Path, found: dict[str, str]) -> None:
    write_table(path, ["software", "version"], found.items())


def write_checksums(path: Path, files: Iterable[str], library_summaries: Iterable[str]) -> None:
    """FASTQ files were hashed while they were trimmed, so they are not read again."""
    lanes = (lane for summary in library_summaries for lane in Account.load(Path(summary)).lanes)
    rows = [(file, sha256(Path(file))) for file in files] + [(lane.file, lane.sha256) for lane in lanes]
    write_table(path, ["file", "sha256"], rows)
