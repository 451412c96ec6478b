"""The sample sheet: who each sample is, and where its reads are."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from exmark.cohort.tables.names import MAX_NAME_CHARACTERS, heading_key, listed, spelling_key
from exmark.cohort.tables.rows import Grid, cell_at
from exmark.cohort.tables.settings import SheetColumns
from exmark.cohort.tables.sheet_header import Header, find_header
from exmark.errors import UserError

MAX_ROWS = 100_000
MAX_CHARACTERS = 50_000_000
MOST_PROBLEMS = 10
LABEL_ROLES = ("group", "batch", "subject")
FILE_ROLES = ("fastq", "fastq_2", "bam")

Record = tuple[int, list[str]]


@dataclass(frozen=True)
class Sample:
    """One sample, its lanes joined. Labels are text, and "" where the sheet has no such column."""

    name: str
    group: str = ""
    batch: str = ""
    subject: str = ""
    kit: str = ""
    fastq: tuple[Path, ...] = ()
    values: dict[str, str] = field(default_factory=dict, hash=False)
    fastq_2: tuple[Path, ...] = ()
    bam: tuple[Path, ...] = ()

    def value(self, column: str) -> str:
        """The cell under a heading, in any letter case; "" if there is none."""
        return self.values.get(_find(column, list(self.values)) or "", "")


@dataclass(frozen=True)
class Sheet:
    """The samples in the sheet's order, and its headings as written."""

    samples: list[Sample]
    columns: list[str] = field(default_factory=list)
    path: Path = Path()

    @property
    def names(self) -> list[str]:
        return [sample.name for sample in self.samples]

    def column(self, name: str) -> str | None:
        """The heading that `name` means, in any letter case."""
        return _find(name, self.columns)


def read_sheet(path: Path, columns: SheetColumns | None = None) -> Sheet:
    """Read a sheet from text or a workbook; one error lists everything ambiguous in it."""
    grid, header = find_header(Path(path), columns or SheetColumns())
    records = _records(grid, header)
    lanes: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        lanes[header.cell(record[1], "sample")].append(record)
    problems = [
        *_row_problems(grid, header, records),
        *_lane_problems(grid, header, lanes),
        *_label_problems(grid, header, lanes),
    ]
    if problems:
        more = len(problems) - MOST_PROBLEMS
        ending = [f"{grid} has {more} more such problems."] if more > 0 else []
        raise UserError("\n".join(problems[:MOST_PROBLEMS] + ending))
    samples = [_sample(grid, header, rows) for rows in lanes.values()]
    return Sheet(samples, [heading for heading in header.headings if heading], grid.path)


def _find(name: str, headings: list[str]) -> str | None:
    if name in headings:
        return name
    alike = [heading for heading in headings if heading_key(heading) == heading_key(name)]
    return alike[0] if len(alike) == 1 else None


def _records(grid: Grid, header: Header) -> list[Record]:
    records, size = [], 0
    for count, row in enumerate(grid.rows()):
        size += len(row.text) + 10 * len(header.headings)  # every sample stores every column
        if count > MAX_ROWS or size > MAX_CHARACTERS:
            raise UserError(
                f"{grid} is past the limit for a sample sheet ({MAX_ROWS:,} rows, "
                f"{MAX_CHARACTERS // 10**6} MB); check that `samples` names the right file."
            )
        if row.number > header.number and not header.is_aside(cells := row.cells()):
            records.append((row.number, cells))
    while records and header.is_footnote(records[-1][1]):
        records.pop()
    if not records:
        raise UserError(f"{grid} has a header but no samples; add a row for each sample.")
    return records


def _file(grid: Grid, header: Header, cells: list[str], role: str) -> Path | None:
    cell = header.cell(cells, role)
    if not cell:
        return None
    path = Path(cell.replace("\\", "/"))  # a sheet typed on Windows
    return grid.path.parent / (path.expanduser() if cell.startswith("~/") else path)


def _row_problems(grid: Grid, header: Header, records: list[Record]) -> Iterator[str]:
    files: dict[Path, tuple[int, str]] = {}
    for number, cells in records:
        name = header.cell(cells, "sample")
        if not name:
            yield f"{grid.place(number)}: the sample ID is empty; fill it in or delete the row."
        elif len(name) > MAX_NAME_CHARACTERS or "\n" in name or "\t" in name:
            yield (
                f"{grid.place(number)}: the sample ID holds a tab or line break, or is over "
                f"{MAX_NAME_CHARACTERS} characters long; shorten it."
            )
        if len(cells) > len(header.headings) and not grid.worksheet:
            yield (
                f"{grid.place(number)} has {len(cells)} cells under {len(header.headings)} "
                "headings; name every column, and quote any value that holds the delimiter."
            )
        for role in FILE_ROLES:
            if (path := _file(grid, header, cells, role)) and files.setdefault(path, (number, role)) != (number, role):
                yield (
                    f"{grid.place(files[path][0], number)} both list {path}, whose reads would count "
                    "twice; give each row its own file."
                )


def _lane_problems(grid: Grid, header: Header, lanes: dict[str, list[Record]]) -> Iterator[str]:
    for name, rows in lanes.items():
        if len(rows) == 1 or not name:
            continue
        if not all(header.cell(cells, "fastq") or header.cell(cells, "bam") for _, cells in rows):
            yield (
                f"{grid.place(rows[0][0], rows[1][0])}: sample '{name}' is a duplicate; rows may "
                "repeat only for lanes, each with its own FASTQ file."
            )
            continue
        for role in (*LABEL_ROLES, "kit"):
            seen = {header.cell(cells, role): number for number, cells in reversed(rows)}
            seen.pop("", None)
            if len(seen) > 1:
                yield (
                    f"{grid.place(*sorted(seen.values())[:2])}: the lanes of sample '{name}' "
                    f"differ in {role} ({listed(sorted(seen))}); make them agree, or rename one."
                )


def _label_problems(grid: Grid, header: Header, lanes: dict[str, list[Record]]) -> Iterator[str]:
    for role in LABEL_ROLES:
        labels = [(rows[0][0], name, _label(header, rows, role)) for name, rows in lanes.items() if name]
        uses = Counter(label for _, _, label in labels)
        if set(uses) == {""}:
            continue
        spellings: dict[str, tuple[int, str]] = {}
        for number, name, label in labels:
            first, spelling = spellings.setdefault(_label_key(label), (number, label))
            if not label:
                yield (
                    f"{grid.place(number)}: the {role} of sample '{name}' is empty; fill it in "
                    "(merged cells count as empty)."
                )
            elif spelling and label != spelling and uses.pop(label, 0):
                yield (
                    f"{grid.place(first, number)}: the {role} is spelt both '{spelling}' and "
                    f"'{label}'; use one spelling, or clearly different names."
                )


def _label_key(label: str) -> str:
    """What slips of one label share: `CRC`, `crc` and `CRC.`; `stage 1` and `stage_1`; `2` and `2.0`."""
    return re.sub(r"(?<=\d)[.,]0$|(?<=\w)[.,;]$", "", spelling_key(label.replace("_", " ")))


def _label(header: Header, rows: list[Record], role: str) -> str:
    """A label may be written on only one of a sample's lanes."""
    label = next(filter(None, (header.cell(cells, role) for _, cells in rows)), "")
    # Spellings that look the same on screen are the same.
    return label if role == "sample" else unicodedata.normalize("NFC", label).replace("\u00a0", " ")


def _sample(grid: Grid, header: Header, rows: list[Record]) -> Sample:
    name, group, batch, subject, kit = (_label(header, rows, role) for role in ("sample", *LABEL_ROLES, "kit"))
    fastq, fastq_2, bam = (
        tuple(filter(None, (_file(grid, header, cells, role) for _, cells in rows))) for role in FILE_ROLES
    )
    values = {
        heading: "; ".join(dict.fromkeys(filter(None, (cell_at(cells, at) for _, cells in rows))))
        for at, heading in enumerate(header.headings)
        if heading
    }
    return Sample(name, group, batch, subject, kit, fastq, values, fastq_2, bam)
