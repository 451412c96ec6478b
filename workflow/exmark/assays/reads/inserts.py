"""A library's distinct inserts and how often each was seen."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from exmark.assays.array_file import load_arrays, save_arrays


@dataclass(frozen=True, eq=False)
class Inserts:
    """Insert `i` is `bases[offsets[i]:offsets[i + 1]]`, in upper-case ASCII of A, C, G, T and N."""

    bases: NDArray[np.uint8]
    offsets: NDArray[np.int64]
    counts: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def sequence(self, index: int) -> str:
        return self.bases[self.offsets[index] : self.offsets[index + 1]].tobytes().decode()

    def items(self) -> Iterator[tuple[str, int]]:
        """Each sequence with its count."""
        for index, count in enumerate(self.counts.tolist()):
            yield self.sequence(index), count

    def where(self, chosen: NDArray[np.bool_]) -> Self:
        offsets = np.append(0, np.cumsum(self.lengths[chosen]))
        return type(self)(self.bases[np.repeat(chosen, self.lengths)], offsets, self.counts[chosen])

    def save(self, path: Path) -> None:
        save_arrays(path, vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**load_arrays(path))
