"""Named arrays in one file, mapped into memory. NumPy's own .npz would be copied and checksummed at every load."""

import json
import mmap
from collections.abc import Mapping
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ALIGNMENT = 64


def save_arrays(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    """A line that gives each array's type and shape, then their bytes."""
    with path.open("wb") as file:
        file.write(
            json.dumps({name: [array.dtype.str, array.shape] for name, array in arrays.items()}).encode() + b"\n"
        )
        for array in arrays.values():
            file.write(bytes(-file.tell() % _ALIGNMENT))
            file.write(np.ascontiguousarray(array).reshape(-1).data)


def load_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """A change to them stays in memory."""
    with path.open("rb") as file:
        layout, position = json.loads(file.readline()), file.tell()
        memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    arrays = {}
    for name, (kind, shape) in layout.items():
        position += -position % _ALIGNMENT
        arrays[name] = np.frombuffer(memory, kind, prod(shape), position).reshape(shape)
        position += arrays[name].nbytes
    return arrays
