"""Read the user's table of each feature's level in each tissue or cell type."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from exmark.cohort.tables.formats import read_tables
from exmark.cohort.tables.names import ABOUT_FEATURES, heading_key, listed
from exmark.cohort.tables.settings import CountsFormat
from exmark.cohort.tables.table import Table, Wanted
from exmark.errors import UserError
from exmark.words import counted

TISSUE_HEADINGS = ("tissue", "tissues", "organ", "celltype", "cellline", "immunecell", "bloodcell", "brainregion")
MOST_TISSUES = 1000
# Real levels span many orders of magnitude. A long table that stays between these holds their logarithms.
LARGEST_LOG, LEAST_LARGEST_LOG, FEWEST_TO_TELL = 25, 3, 100


@dataclass(frozen=True)
class Atlas:
    """`levels` is rows by tissues. `names` has the same rows, and a column for each way of naming them."""

    levels: pd.DataFrame
    names: pd.DataFrame


def read_atlas(path: Path, features: pd.DataFrame) -> Atlas:
    """Features by tissues, the other way round, or a row for each feature and tissue, as the Protein Atlas has it.

    The cohort's `features` help to tell which way round it is.
    """
    tables = read_tables(path, Wanted(None, "normalized", CountsFormat()))
    table = max(tables, key=lambda one: np.isfinite(one.numbers).sum())
    atlas = _as_features_by_tissues(table, {*features.index, *features["gene"]} - {""})
    levels = atlas.levels
    if not 2 <= levels.shape[1] <= MOST_TISSUES:
        raise UserError(
            f"{path} has levels for {counted(levels.shape[1], 'tissue')}; give a table of features by tissues, with 2 "
            f"to {MOST_TISSUES:,} of those, and only numbers under the header."
        )
    keys = levels.columns.map(heading_key)
    if len(unclear := levels.columns[keys.duplicated(keep=False) | (keys == "")]):
        raise UserError(
            f"{path} repeats or lacks a tissue's name: {listed(map(repr, unclear))}. Give each tissue one column."
        )
    least, largest = np.nanmin(levels), np.nanmax(levels)
    if least < 0 or (len(levels) >= FEWEST_TO_TELL and LEAST_LARGEST_LOG < largest < LARGEST_LOG):
        raise UserError(
            f"{path} has values from {least:g} to {largest:g}, which look like logarithms or z-scores; give levels "
            "such as TPM."
        )
    # A table with no zeros has left them out. In any other, a gap must not make a feature look specific.
    gaps = levels.median(axis=1).to_numpy()[:, None] if least == 0 else 0
    return Atlas(pd.DataFrame(np.where(levels.isna(), gaps, levels), levels.index, levels.columns), atlas.names)


def _as_features_by_tissues(table: Table, known: set[str]) -> Atlas:
    names = pd.DataFrame({str(at): cells for at, (_, cells) in enumerate(table.labels)}, dtype=str)
    numbers = pd.DataFrame(table.numbers, columns=pd.Index(table.headings, dtype=str))
    has_numbers = np.isfinite(table.numbers).sum(axis=1) > 0
    # A row without numbers is a note, unless its names recur: then its only number is mistyped.
    recurs = [(cells != "") & cells.isin(cells[has_numbers]) for _, cells in names.items()]
    for row, column in np.argwhere(np.isinf(table.numbers) & np.any([has_numbers, *recurs], axis=0)[:, None])[:1]:
        raise UserError(f"{table.place(row)}: {table.cell(row, column)[:50]!r} is not a number; correct it.")
    is_level = [not ABOUT_FEATURES.fullmatch(heading_key(heading)) for heading in table.headings]
    numbers = numbers.loc[has_numbers, is_level].dropna(axis=1, how="all")
    names = names[has_numbers]
    tissue = next((str(at) for at, (name, _) in enumerate(table.labels) if heading_key(name) in TISSUE_HEADINGS), None)
    if tissue is not None and names.shape[1] > 1 and numbers.shape[1] and names[tissue].duplicated().any():
        # Of several measures, the Protein Atlas gives the normalised one last.
        tissues = names.pop(tissue).loc[lambda cells: cells != ""]
        tissues = tissues.groupby(tissues.map(heading_key)).transform("first")  # one spelling of each
        levels = numbers.iloc[:, -1].groupby([*(names[at] for at in names.columns), tissues]).mean().unstack()
        return Atlas(levels.reset_index(drop=True), levels.index.to_frame(index=False))
    if len(known.intersection(numbers.columns)) > names.isin(known).sum().max():
        levels = pd.DataFrame(numbers.to_numpy().T, columns=pd.Index(names.iloc[:, 0], dtype=str))
        return Atlas(levels, pd.DataFrame({"0": numbers.columns}))
    return Atlas(numbers, names)
