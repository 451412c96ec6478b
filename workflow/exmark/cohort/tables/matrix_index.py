"""Locate a count table's samples and features, without reading its numbers."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from exmark.cohort.tables.matrix_layout import Layout, find_layout
from exmark.cohort.tables.matrix_rows import row_names
from exmark.cohort.tables.names import heading_key, listed, match_ids, with_nearest
from exmark.cohort.tables.rows import open_grids
from exmark.cohort.tables.sheet_header import HEADINGS
from exmark.cohort.tables.tool_formats import ISOMIR_HEADINGS, as_matrix
from exmark.errors import UserError


@dataclass(frozen=True)
class MatrixIndex:
    """Each sample's and feature's place: a row number or a column position, by the layout."""

    layout: Layout
    samples: dict[str, int]
    features: dict[str, int]
    notes: list[str]
    further_rows: dict[int, str]  # that belong to a feature listed earlier

    @property
    def rows(self) -> list[int]:
        return list((self.samples if self.layout.samples_in_rows else self.features).values())

    @property
    def columns(self) -> list[int]:
        return list((self.features if self.layout.samples_in_rows else self.samples).values())


def index_matrix(
    path: Path,
    samples: Sequence[str] | None = None,
    features: Collection[str] = (),
    sample_columns: Collection[str] = (),
) -> MatrixIndex:
    """Find the table in a file and match its samples; the arguments are those of `read_counts`."""
    layout = _choose([find_layout(as_matrix(grid), samples, features, sample_columns) for grid in open_grids(path)])
    if not layout.aligned:
        raise UserError(
            f"{layout.grid.place(layout.header_number)} has one heading fewer than the rows have cells; move the "
            "headings one cell to the right if the first column has none, or else name the last column."
        )
    down = row_names(layout)
    across = {at: layout.headings[at] for at in layout.number_columns}
    in_rows = layout.samples_in_rows
    if not down or not (across or (layout.matched and not in_rows)):
        raise UserError(f"{layout.grid} has no counts below its header; give a table of features by samples.")
    notes: list[str] = []
    if samples is None:
        places = _distinct(layout, down if in_rows else across, "sample", in_rows)
    else:
        # A sample with a column of text is still that sample, and its cells are then refused.
        named = {at: name for at, name in enumerate(layout.headings) if at != layout.name_column}
        places = _match(layout, samples, down if in_rows else named, notes)
        used = set(places.values())
        if spare := [name for at, name in (down if in_rows else across).items() if at not in used]:
            notes.append(f"Not in the sample sheet, so left out: {listed(spare)}.")
    if in_rows:
        counted = {layout.name_column, *across}
        others = [name for at, name in enumerate(layout.headings) if name and at not in counted]
    else:
        others = [down.pop(at) for at, name in list(down.items()) if heading_key(name) in layout.not_features]
    if others:
        notes.append(f"Taken to describe samples, so not features: {listed(others)}.")
    further = _take_repeats(down) if layout.headings[:3] == ISOMIR_HEADINGS else {}
    found = _distinct(layout, across if in_rows else down, "feature", not in_rows)
    if not found:
        raise UserError(f"{layout.grid} has no features, only {listed(others)}; check that it is the count matrix.")
    return MatrixIndex(layout, places, found, notes, further)


def _take_repeats(names: dict[int, str]) -> dict[int, str]:
    """mirtop lists a sequence again for each further miRNA it fits, and may split its samples over rows."""
    first = {name: at for at, name in reversed(names.items())}
    return {at: names.pop(at) for at, name in list(names.items()) if first[name] != at}


def _choose(layouts: list[Layout]) -> Layout:
    """The one worksheet with numbers for the most samples."""

    def merit(layout: Layout) -> tuple[bool, int, bool]:
        labelled = any(heading_key(name) in HEADINGS["group"] for name in layout.headings)
        return bool(layout.number_columns), layout.matched, not labelled

    most = max(map(merit, layouts))
    best = [layout for layout in layouts if merit(layout) == most]
    if len(best) > 1:
        raise UserError(
            f"{best[0].grid.path} has several worksheets that fit the samples equally "
            f"{'well' if most[1] else 'badly'} ({listed(one.grid.worksheet for one in best)}); "
            "hide or remove all but the raw counts."
        )
    return best[0]


def _place(layout: Layout, places: Iterable[int], in_rows: bool) -> str:
    if in_rows:
        return layout.grid.place(*places)
    columns = " and ".join(str(at + 1) for at in places)
    return f"{layout.grid.place(layout.header_number)}, column {columns}"


def _distinct(layout: Layout, names: dict[int, str], kind: str, in_rows: bool) -> dict[str, int]:
    places: dict[str, int] = {}
    for at, name in names.items():
        if not name:
            raise UserError(
                f"{_place(layout, [at], in_rows)}: the {kind} name is empty; name it, or delete it if it holds totals."
            )
        if places.setdefault(name, at) != at:
            raise UserError(
                f"{_place(layout, [places[name], at], in_rows)}: {kind} '{name}' is a duplicate; "
                "keep one, add them up, or give them different names."
            )
    return places


def _match(layout: Layout, samples: Sequence[str], names: dict[int, str], notes: list[str]) -> dict[str, int]:
    places, found = list(names), list(names.values())
    matches = match_ids(samples, found)
    for sample in samples:
        if fits := matches.ambiguous.get(sample):
            rivals = [other for other in samples if matches.ambiguous.get(other) == fits]
            raise UserError(
                f"{_place(layout, [places[at] for at in fits[:2]], layout.samples_in_rows)}: "
                f"{listed(repr(found[at]) for at in fits)} cannot be paired one to one with "
                f"{listed(map(repr, rivals))} of the sample sheet; remove the duplicate, or spell "
                "the IDs the same in both files."
            )
    if missing := [sample for sample in samples if sample not in matches.positions]:
        used = set(matches.positions.values())
        spare = [name for at, name in enumerate(found) if at not in used]
        seen = f" (it has {listed(spare[:3])}, ...)" if spare and not used else ""
        raise UserError(
            f"{layout.grid} lacks {len(missing)} of the sample sheet's {len(samples)} samples: "
            f"{with_nearest(missing, spare or found)}; spell the IDs as the matrix does{seen}, "
            "or remove those rows from the sheet."
        )
    spelt = {sample: found[matches.positions[sample]] for sample in samples}
    if respelt := [f"'{name}' as '{sample}'" for sample, name in spelt.items() if name != sample]:
        notes.append(f"Read {listed(respelt)}.")
    return {sample: places[matches.positions[sample]] for sample in samples}
