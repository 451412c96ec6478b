"""What the default QC does to real cohorts, and how often it finds faults planted in them."""

import logging
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.measure import DATA, print_table
from exmark.assays.small_rna.library_qc import LANES_DIFFER, lane_difference
from exmark.cohort.cohort import Cohort
from exmark.cohort.sources import read_cohort
from exmark.cohort.tables.sheet import read_sheet
from exmark.qc.samples import assessed
from exmark.qc.settings import QcSettings

TRIALS = 20
LANE_READS = 200_000


def cohorts() -> Iterator[tuple[str, Cohort]]:
    for path in sorted(DATA.glob("cohorts/*/*.tsv.gz")):
        name = f"{path.parent.name} {path.name.removesuffix('.tsv.gz')}".removesuffix(" counts")
        yield name, read_cohort(path, read_sheet(path.with_name("samples.tsv")))


def as_found(cohort: Cohort) -> list[object]:
    table = assessed(cohort, QcSettings()).samples
    warned = [
        table["findings"].str.contains(kind).sum() for kind in ("low depth", "haemolysis", "outlier", "near-ident")
    ]
    return [len(table), (table["verdict"] == "exclude").sum(), *warned]


def planted(cohort: Cohort) -> list[object]:
    """Each trial spoils a few libraries of the deeper half of the cohort."""
    rng = np.random.default_rng(0)
    depth = cohort.counts.sum(axis=1)
    found = []
    for _ in range(TRIALS):
        failed, shallow, first, second = rng.choice(depth.index[depth >= depth.median()], 4, replace=False)
        counts = cohort.counts.copy()
        for sample, share in ((failed, 0.001), (shallow, 0.1)):
            counts.loc[sample] = rng.binomial(counts.loc[sample].astype(int), share * depth.median() / depth[sample])
        counts.loc[second] = rng.binomial(counts.loc[first].astype(int), 0.5)
        counts.loc[first] -= counts.loc[second]
        table = assessed(replace(cohort, counts=counts), QcSettings()).samples
        one, again, other = (lane(cohort.counts.loc[sample], rng) for sample in (first, first, second))
        found.append(
            [
                *(table.loc[[failed, shallow], "verdict"] == "exclude"),
                table.loc[first, "replicate_set"] == table.loc[second, "replicate_set"] != "",
                lane_difference(one, other) > LANES_DIFFER,
                lane_difference(one, again) > LANES_DIFFER,
            ]
        )
    return np.sum(found, axis=0).tolist()


def lane(counts: pd.Series, rng: np.random.Generator) -> dict[str, int]:
    return pd.Series(rng.multinomial(LANE_READS, counts / counts.sum()), counts.index).nlargest(200).to_dict()


if __name__ == "__main__":
    logging.disable()
    print_table(
        ["Cohort", "Samples", "Excluded", "Low depth", "Haemolysis", "Outlier", "Near-identical"],
        ([name, *as_found(cohort)] for name, cohort in cohorts()),
    )
    faults = ["0.1% depth excluded", "10% depth excluded", "Split library", "Swapped lane", "Sound lane flagged"]
    print_table([f"Of {TRIALS} trials", *faults], ([name, *planted(cohort)] for name, cohort in cohorts()))
