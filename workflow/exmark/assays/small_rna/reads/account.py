"""What became of a library's reads in trimming."""

import json
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from exmark.cohort.tables.writing import write_json, write_table

MANY_MASKED = 0.01

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Lane:
    file: str
    sha256: str
    reads: int
    top_inserts: dict[str, int]


@dataclass(frozen=True)
class Account:
    """`discarded` holds reads by reason, and `lengths` the kept reads by insert length."""

    sample: str
    kit: str
    layout: str
    basis: str
    notes: list[str]
    discarded: dict[str, int]
    distinct_inserts: int
    with_adapter: int
    lengths: dict[int, int]
    lanes: list[Lane]

    @property
    def kept_reads(self) -> int:
        return sum(self.lengths.values())

    @property
    def input_reads(self) -> int:
        return sum(lane.reads for lane in self.lanes)

    def save(self, path: Path) -> None:
        write_json(path, asdict(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        saved = json.loads(path.read_bytes())
        saved["lengths"] = {int(length): reads for length, reads in saved["lengths"].items()}
        saved["lanes"] = [Lane(**lane) for lane in saved["lanes"]]
        return cls(**saved)


def write_library_table(path: Path, accounts: Sequence[Account]) -> None:
    rows = [
        {
            **{key: getattr(account, key) for key in ("sample", "kit", "layout", "basis")},
            "lanes": len(account.lanes),
            "input_reads": account.input_reads,
            "with_adapter": account.with_adapter,
            **account.discarded,
            "kept_reads": account.kept_reads,
            "distinct_inserts": account.distinct_inserts,
            "notes": " ".join(account.notes),
        }
        for account in accounts
    ]
    write_table(path, list(rows[0]), (row.values() for row in rows))
    layouts = Counter(account.layout for account in accounts if account.kept_reads)
    if len(layouts) > 1:
        listed = ", ".join(f"{layout} ({samples})" for layout, samples in layouts.most_common(5))
        logger.warning(f"The samples differ in layout: {listed}. If one kit made them all, state it as reads.kit.")
