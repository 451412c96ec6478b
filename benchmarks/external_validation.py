"""Train on some of GSE71008's batches through the workflow, and score the others with `exmark predict`."""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.measure import DATA, print_table, run_command, run_snakemake

COHORT = DATA / "cohorts/gse71008"
COUNTS = COHORT / "mirna_and_peaks.tsv.gz"


def rows(scratch: Path) -> Iterator[list[object]]:
    sheet = pd.read_csv(COHORT / "samples.tsv", sep="\t").query("group in ['CRC', 'healthy']")
    for parity in (0, 1):
        (folder := scratch / str(parity)).mkdir()
        held_out = sheet["batch"] % 2 == parity
        sheet[~held_out].to_csv(folder / "train.tsv", sep="\t", index=False)
        sheet[held_out].to_csv(folder / "test.tsv", sep="\t", index=False)
        contrasts = {"crc": {"case": "CRC", "control": "healthy"}}
        run_snakemake(folder, {"samples": "train.tsv", "counts": str(COUNTS), "contrasts": contrasts})
        batches = ", ".join(map(str, sorted(set(sheet["batch"][held_out]))))
        for rule in ("new", "adapt"):
            options = ["--counts", COUNTS, "--samples", "test.tsv", "--out", "scores.tsv", "--batches", rule]
            run_command([sys.executable, "-m", "exmark", "predict", "results/crc/model.json", *options], cwd=folder)
            found = json.loads((folder / "scores.validation.json").read_text())
            auc = "{:.2f} ({:.2f} to {:.2f})".format(found["auc"], *found["auc_interval"])
            figures = [f"{found[key]:.2f}" for key in ("training_auc", "sensitivity", "specificity")]
            yield [f"{batches} (n = {held_out.sum()})", f"`{rule}`", figures[0], auc, *figures[1:]]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        header = [
            "Batches scored",
            "Rule",
            "Nested AUC in training",
            "AUC (95% interval)",
            "Sensitivity",
            "Specificity",
        ]
        print_table(header, rows(Path(scratch)))
