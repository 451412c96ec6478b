"""What is kept of a library's matching. Sequential mapping in any order is a look-up in it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from exmark.assays.small_rna.reference.index import Array


class Evidence(NamedTuple):
    """A pattern has a bit set for each class that a sequence hits.

    `reads[p]` have pattern `p`, and `origins[p, c]` of them are expected to come from class `c`.
    """

    patterns: Array
    reads: Array
    origins: Array

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        patterns, reads, origins = map(np.concatenate, zip(*parts, strict=True))
        distinct, which = np.unique(patterns, return_inverse=True)
        pooled = cls(distinct, np.zeros(len(distinct), dtype=np.int64), np.zeros((len(distinct), origins.shape[1])))
        np.add.at(pooled.reads, which, reads)
        np.add.at(pooled.origins, which, origins)
        return pooled

    @classmethod
    def load(cls, path: Path) -> Self:
        """From a file of hits, without reading the hits."""
        with np.load(path) as saved:
            return cls(*(saved[name] for name in cls._fields))


def first_classes(patterns: Array, order: Sequence[int]) -> Array:
    """For each pattern, the first class in the order that it hits, or -1."""
    classes = np.full(len(patterns), -1, dtype=np.int8)
    for rna_class in reversed(order):
        classes[patterns >> rna_class & 1 == 1] = rna_class
    return classes


class Places(NamedTuple):
    """Where sequences lie, sorted by `owner`, the sequence's row. `offset` counts from the record's 5' end."""

    owner: Array
    record: Array
    offset: Array

    def where(self, chosen: Array) -> Self:
        return type(self)(*(column[chosen] for column in self))

    @classmethod
    def joined(cls, *parts: Self) -> Self:
        places = cls(*(np.concatenate(columns, dtype=np.int32) for columns in zip(*parts, strict=True)))
        return places.where(np.argsort(places.owner, kind="stable"))


class Hits(NamedTuple):
    """A row per insert, with its best places in every class. `pattern` points into the evidence.

    `loci` is the number of places in the whole reference that hold the sequence exactly.
    """

    counts: Array
    lengths: Array
    digests: Array
    loci: Array
    pattern: Array
    places: Places
    evidence: Evidence

    @property
    def patterns(self) -> Array:
        return self.evidence.patterns[self.pattern]

    def save(self, path: Path) -> None:
        columns = self._asdict()
        columns |= columns.pop("places")._asdict() | columns.pop("evidence")._asdict()
        with path.open("wb") as file:
            np.savez(file, **columns)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as saved:
            counts, lengths, digests, loci, pattern = (saved[name] for name in cls._fields[:5])
            places = Places(*(saved[name] for name in Places._fields))
        return cls(counts, lengths, digests, loci, pattern, places, Evidence.load(path))
