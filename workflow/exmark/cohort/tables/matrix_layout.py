"""Work out where a count table keeps its header, names, annotations and numbers."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from exmark.cohort.tables.names import heading_key, match_ids
from exmark.cohort.tables.numbers import MISSING, looks_numeric
from exmark.cohort.tables.rows import Grid, cell_at
from exmark.cohort.tables.sheet_header import HEADINGS

NAME_COLUMNS = 6  # how far from the left the IDs of samples in rows may be
FEATURE_NAME = re.compile(r"(mir|let|pir)[-_.]?\d|^ENS[A-Z]*\d|^MIMAT\d|\|.*\||tRNA|^tRF|_at$", re.IGNORECASE)
FEATURE_HEADINGS = frozenset(
    [
        "feature",
        "features",
        "featureid",
        "gene",
        "genes",
        "geneid",
        "genename",
        "symbol",
        "mirna",
        "mirnas",
        "mirnaid",
        "name",
        "id",
        "entrez",
        "entrezid",
        "transcript",
        "transcriptid",
        "referenceid",
        "entryname",
        "uid",
    ]
)
TOTALS = frozenset({"total", "totals", "sum", "grandtotal", "totalreads", "librarysize", "libsize"})
# Numbers that describe a feature or a sample, and so must never be taken for counts.
ABOUT_FEATURES = TOTALS | frozenset(
    [
        "chr",
        "chrom",
        "chromosome",
        "start",
        "end",
        "stop",
        "strand",
        "length",
        "width",
        "genelength",
        "effectivelength",
        "gc",
        "entrez",
        "entrezid",
        "geneid",
        "readcount",
        "mean",
        "average",
        "basemean",
        "iso5p",
        "iso3p",
        "isoadd3p",
        "isosnp",
        "iso5pnt",
        "iso3pnt",
        "isoadd3pnt",
        "isosnpnt",
    ]
)
ABOUT_SAMPLES = TOTALS.union(
    *(HEADINGS[role] for role in ("sample", "group", "batch", "subject")),
    ("age", "sex", "gender", "bmi", "stage", "status", "outcome", "target", "lane"),
)

Preview = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Layout:
    """How to read a grid: below row `header_number`, names and numbers are in these columns."""

    grid: Grid
    header_number: int
    headings: list[str]
    name_column: int
    number_columns: list[int]
    samples_in_rows: bool
    matched: int
    aligned: bool
    not_features: frozenset[str]


def find_layout(
    grid: Grid,
    samples: Sequence[str] | None,
    features: Collection[str] = (),
    sample_columns: Collection[str] = (),
) -> Layout:
    """The layout that holds the most of `samples`; without any, the one that names suggest."""
    rows = [(number, cells) for number, cells in grid.preview() if cells] or [(1, [""])]
    plain = _header_by_shape(rows)
    header, across = _header_by_ids(rows, samples) if samples else (plain, 0)
    name_column, down = 0, 0
    if samples and across < len(samples):
        name_column, down = _column_by_ids(grid, rows, plain, samples)
    if down > across or not across:
        header = plain
    headings, below, aligned = _headings(grid, rows, header, samples or ())
    if not down > across:
        ids = match_ids(samples, headings).positions.values() if samples else ()
        name_column = _name_column(headings, below, set(ids))
    if across or down:
        in_rows = down > across
    else:
        names = [cell_at(cells, name_column) for cells in below]
        in_rows = _samples_seem_in_rows(headings, name_column, names, set(features))
    not_features = ABOUT_SAMPLES | {heading_key(name) for name in sample_columns} - {"kit", ""}  # KIT is a gene
    described = not_features if in_rows else ABOUT_FEATURES
    numbers = [
        at
        for at, heading in enumerate(headings)
        if at != name_column
        and (heading or (at > name_column and any(cell_at(cells, at) for cells in below)))
        and heading_key(heading) not in described
        and not _holds_text(below, at)
    ]
    return Layout(
        grid, rows[header][0], headings, name_column, numbers, in_rows, max(across, down), aligned, not_features
    )


def _is_data(cells: list[str]) -> bool:
    """Mostly numbers, or numbers at the end after annotations."""
    some = cells[1:][-50:]
    numbers = sum(map(looks_numeric, some))
    return bool(some) and (2 * numbers > len(some) or looks_numeric(some[-1]))


def _header_by_shape(rows: Preview) -> int:
    """The fullest row of text above the numbers, or else the first row of full width."""
    width = Counter(len(cells) for _, cells in reversed(rows)).most_common(1)[0][0]
    wide = [at for at, (_, cells) in enumerate(rows) if len(cells) >= max(width - 1, min(width, 2))]
    if not wide:
        return 0

    def names(at: int) -> int:
        return len({cell for cell in rows[at][1] if cell and not looks_numeric(cell)})

    def distinct(at: int) -> int:
        return len(set(rows[at][1]) - {""})

    first_data = next((at for at in wide[1:] if _is_data(rows[at][1])), wide[-1] + 1)
    above = [at for at in wide if at < first_data]
    best = max(reversed(above), key=lambda at: (distinct(at), names(at)))
    # Sample IDs that are numbers make the header itself look like data.
    if first_data < len(rows) and 2 * distinct(best) <= distinct(first_data):
        return first_data
    return best


def _header_by_ids(rows: Preview, samples: Sequence[str]) -> tuple[int, int]:
    """The row that holds the most sample IDs, and how many."""
    best, most = 0, 0
    plain = _header_by_shape(rows)
    for at, (_, cells) in enumerate(rows):
        if at > plain:  # the IDs 1, 2 and 3 must not be found among the counts
            cells = [cell for cell in cells if not looks_numeric(cell)]
        if (found := len(match_ids(samples, cells))) > most:
            best, most = at, found
        if most == len(samples):
            break
    return best, most


def _column_by_ids(grid: Grid, rows: Preview, header: int, samples: Sequence[str]) -> tuple[int, int]:
    """The column that holds the most sample IDs, and how many."""
    headings, below, _ = _headings(grid, rows, header, samples)
    usable = {_name_column(headings, below, set())}
    usable |= {at for at in range(min(NAME_COLUMNS, len(headings))) if _holds_text(below, at)}
    columns: dict[int, list[str]] = {at: [] for at in sorted(usable)}
    for count, row in enumerate(grid.rows()):
        if count > 100_000:  # more rows than a sheet may have samples
            break
        if row.number > rows[header][0]:
            cells = row.cells(max(usable) + 1)
            for at, names in columns.items():
                names.append(cell_at(cells, at))
    found = {at: len(match_ids(samples, names)) for at, names in columns.items()}
    best = max(found, key=found.__getitem__)
    return best, found[best]


def _headings(
    grid: Grid, rows: Preview, header: int, samples: Sequence[str]
) -> tuple[list[str], list[list[str]], bool]:
    """The header lined up with the rows of numbers below it, those rows, and whether the alignment is certain."""
    number, headings = rows[header]
    below = [cells for _, cells in rows[header + 1 :] if len(cells) > 1 and cells != headings]
    below = [cells for cells in below if _is_data(cells)] or below
    if 2 * sum(len(cells) == len(headings) + 1 for cells in below) <= len(below):
        return headings, below, True
    named = heading_key(headings[0]) in FEATURE_HEADINGS.union(HEADINGS["sample"])
    if _holds_text(below, len(headings)) or not headings[0] or (named and not _holds_text(below, 1)):
        return [*headings, ""], below, True
    # R leaves the row names' column out of the header. Once a spreadsheet has padded that header, it could as well be
    # a full one beside an unnamed column of totals.
    row = next(row for row in grid.rows() if row.number == number)
    padded = bool(grid.worksheet) or row.text.endswith(row.delimiter)
    certain = not padded or named or bool(match_ids(samples, headings[:1]) or FEATURE_NAME.search(headings[0][:200]))
    return ["", *headings], below, certain


def _holds_text(below: list[list[str]], column: int) -> bool:
    """Mostly words: a column of counts with one bad cell must be refused, not passed over."""
    if not below or (looks_numeric(cell_at(below[0], column)) and len(below) < 3):
        return False
    numbers = words = 0
    for cells in below[:20]:
        cell = cell_at(cells, column)
        if looks_numeric(cell):
            numbers += 1
        elif cell.casefold() not in MISSING:
            words += 1
    return words > numbers


def _name_column(headings: list[str], below: list[list[str]], samples: set[int]) -> int:
    """The first column that tells the rows apart, passing over mere row numbers."""
    others = [at for at in range(len(headings)) if at not in samples and (at < 1000 or at == len(headings) - 1)]
    filled = [at for at in others if any(cell_at(cells, at) for cells in below)]
    named = [at for at in filled if _holds_text(below, at) or heading_key(headings[at]) in FEATURE_HEADINGS]
    for at in named:  # a few repeats are duplicates to report; many make a column of categories
        if 2 * len({cell_at(cells, at) for cells in below}) >= len(below):
            return at
    return (named or filled or others or [0])[0]


def _samples_seem_in_rows(headings: list[str], name_column: int, names: list[str], features: set[str]) -> bool:
    def share(texts: list[str]) -> float:
        like = sum(text in features or bool(FEATURE_NAME.search(text[:200])) for text in texts)
        return like / max(len(texts), 1)

    across = headings[:name_column] + headings[name_column + 1 :]
    if features and not features.isdisjoint(across) and features.isdisjoint(names):
        return True
    if abs(share(across) - share(names)) > 0.2:
        return share(across) > share(names)
    return heading_key(headings[name_column]) in set(HEADINGS["sample"]) - {"id"}
