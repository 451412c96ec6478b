"""Whether recounted libraries are recognised, and independent ones left alone, between every two public cohorts."""

from itertools import permutations

from benchmarks.measure import DATA, print_table
from exmark.cohort.recounts import Sketch
from exmark.cohort.sources import read_cohort
from exmark.cohort.tables.sheet import read_sheet

VALUES = {"covid_plasma": "log", "hd_csf_reed": "log", "ovarian_serum": "log", "gse71008_recounted": "normalized"}


def cohorts():
    for path in sorted([*DATA.glob("cohorts/*/*.tsv.gz"), *DATA.glob("studies/*/*.tsv.gz")]):
        if "qpcr" not in (name := path.parent.name):
            cohort = read_cohort(path, read_sheet(path.with_name("samples.tsv")), VALUES.get(name, "counts"))
            # The sketch of another cohort can only match what is measured well here.
            kept = cohort.counts.columns[cohort.linear.median().rank(ascending=False) <= 6000]
            narrowed = type(cohort)(cohort.counts[kept], cohort.samples, cohort.features.loc[kept], cohort.values)
            yield f"{name} {path.name.removesuffix('.tsv.gz')}".removesuffix(" counts"), narrowed


if __name__ == "__main__":
    known = dict(cohorts())
    sketches = {name: Sketch.of(cohort) for name, cohort in known.items()}
    found = {(one, other): len(sketches[one].find_in(known[other])) for one, other in permutations(known, 2)}
    rows = [(*pair, len(known[pair[1]].samples), count) for pair, count in found.items() if count]
    print_table(["Libraries of", "Found in", "Samples there", "Recognised"], rows)
    print(
        f"None was found in the other {len(found) - len(rows):,} of {len(found):,} ordered pairs of {len(known)} "
        "matrices."
    )
