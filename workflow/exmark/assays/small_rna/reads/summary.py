"""The cohort's table of layouts and read losses, from each library's account."""

import json
import logging
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from exmark.cohort.tables.writing import write_table

logger = logging.getLogger(__name__)


def write_library_table(accounts: Iterable[Path], path: Path) -> None:
    rows = []
    for file in accounts:
        account = json.loads(Path(file).read_text(encoding="utf-8"))
        rows.append(
            {
                **{key: account[key] for key in ("sample", "kit", "layout", "basis")},
                "lanes": len(account["lanes"]),
                **{key: account[key] for key in ("input_reads", "with_adapter")},
                **account["discarded"],
                **{key: account[key] for key in ("kept_reads", "distinct_inserts")},
                "notes": " ".join(account["notes"]),
            }
        )
    write_table(path, list(rows[0]), (row.values() for row in rows))
    layouts = Counter(row["layout"] for row in rows if row["kept_reads"])
    if len(layouts) > 1:
        listed = ", ".join(f"{layout} ({samples})" for layout, samples in layouts.most_common(5))
        logger.warning(f"The samples differ in layout: {listed}. If one kit made them all, state it as reads.kit.")
