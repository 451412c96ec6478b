"""The table of each library's reads by length."""

from collections.abc import Mapping
from pathlib import Path

from exmark.cohort.tables.writing import write_table


def write_read_lengths(path: Path, by_sample: Mapping[str, Mapping[int, int]]) -> None:
    lengths = sorted({length for own in by_sample.values() for length in own})
    rows = ([sample, *(own.get(length, 0) for length in lengths)] for sample, own in by_sample.items())
    write_table(path, ["sample", *map(str, lengths)], rows)
