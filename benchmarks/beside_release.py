"""A default run on GSE71008, and reads to matrices, beside an earlier checkout.

git worktree add ../earlier 036f54b && python -m benchmarks.beside_release ../earlier
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

import yaml

from benchmarks.measure import DATA, ROOT, print_table, run_command
from benchmarks.reads_to_matrices import GENERATOR, REFERENCE

RUNS = 3
COHORT = DATA / "cohorts/gse71008"
COUNTS, SHEET = str(COHORT / "mirna_and_peaks.tsv.gz"), str(COHORT / "samples.tsv")
CONTRAST = {"case": "CRC", "control": "healthy"}
DISCOVER = f"""import exmark, time
cohort, start = exmark.read_cohort({COUNTS!r}, {SHEET!r}), time.perf_counter()
exmark.discover(cohort, {CONTRAST!r}, progress=False)
open("seconds", "w").write(str(time.perf_counter() - start))"""


def workflow_seconds(checkout: Path, folder: Path, config: dict[str, object], target: str) -> float:
    """The first run compiles, and builds the index, so it is not counted."""
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    command = [sys.executable, "-m", "snakemake", target, "-s", checkout / "Snakefile", "--configfile", "config.yaml"]
    environment = os.environ | {"PYTHONPATH": str(checkout / "workflow")}
    outputs = (f"output={tempfile.mkdtemp(dir=folder)}" for _ in range(RUNS + 1))
    costs = [run_command([*command, "--cores", 2, "--config", output], folder, environment) for output in outputs]
    return median(cost.seconds for cost in costs[1:])


def discover_seconds(folder: Path) -> float:
    run_command([sys.executable, "-c", DISCOVER], folder)
    return float((folder / "seconds").read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("earlier", type=Path)
    checkouts = parser.parse_args().earlier.resolve(), ROOT
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        matrix = {"samples": SHEET, "counts": COUNTS, "contrasts": {"crc": CONTRAST}}
        whole = [workflow_seconds(checkout, folder, matrix, "all") for checkout in checkouts]
        in_python = median(discover_seconds(folder) for _ in range(RUNS))
        run_command([sys.executable, GENERATOR, folder, "--samples", 4, "--reads", 3_000_000, "--seed", 0])
        reads = {"samples": "samples.tsv", "reference": str(REFERENCE), "mapping": {"index_folder": name}}
        matrices = [workflow_seconds(checkout, folder, reads, "matrices") for checkout in checkouts]
    rows = {"GSE71008, `snakemake`": whole, "`discover()`": [whole[0], in_python], "Reads to matrices": matrices}
    print_table(["", "Earlier, s", "Now, s", "Ratio"], ([key, old, new, new / old] for key, (old, new) in rows.items()))


if __name__ == "__main__":
    main()
