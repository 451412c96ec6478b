"""Time and memory to load a large count matrix, in a fresh process, imports included."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import print_table, run_command

LOAD = "import sys; from exmark.cohort.tables.matrix import read_matrix; read_matrix(sys.argv[1], sys.argv[2:])"


def costs(folder: Path, features: int, samples: int) -> Iterator[list[object]]:
    rng = np.random.default_rng(0)
    # Row by row, since a child process's peak memory starts from its parent's.
    counts = np.empty((features, samples), np.int32)
    for row in counts:
        row[:] = rng.poisson(rng.lognormal(2, 2), samples)
    ids, genes = [f"s{number}" for number in range(samples)], [f"g{number}" for number in range(features)]
    layouts = {
        "whole numbers": (ids, genes, counts),
        "fractions": (ids, genes, (row / 4 for row in counts)),
        "samples in rows": (genes, ids, counts.T),
    }
    for layout, (across, down, rows) in layouts.items():
        path = folder / "counts.tsv"
        with path.open("w") as file:
            print("", *across, sep="\t", file=file)
            for name, row in zip(down, rows, strict=True):
                print(name, "\t".join(map(str, row.tolist())), sep="\t", file=file)
        cost = run_command([sys.executable, "-c", LOAD, path, *ids])
        yield [layout, f"{features:,} x {samples:,}", cost.seconds, cost.peak_mb]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", type=int, default=50_000)
    parser.add_argument("--samples", type=int, default=1_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["Matrix", "Size", "Seconds", "Peak MB"], costs(Path(scratch), args.features, args.samples))
