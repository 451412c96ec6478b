"""Leaving out a library that an earlier cohort already holds."""

from collections.abc import Mapping
from dataclasses import replace

from exmark.cohort.cohort import Cohort
from exmark.cohort.recounts import Sketch
from exmark.cohort.tables.names import listed


def without_recounts(cohorts: Mapping[str, Cohort]) -> dict[str, Cohort]:
    """Of two copies, a discovery cohort keeps its own before a validation cohort, and raw counts before others."""
    order = sorted(
        cohorts, key=lambda title: (cohorts[title].samples["reserved"].any(), cohorts[title].values != "counts")
    )
    sketches, checked = {title: Sketch.of(cohorts[title]) for title in order[:-1]}, dict(cohorts)
    for at, title in enumerate(order):
        cohort = cohorts[title]
        samples, notes = cohort.samples.assign(recount_of=""), list(cohort.notes)
        for earlier in order[:at]:
            if found := sketches[earlier].find_in(cohort):
                samples.loc[list(found), "recount_of"] = cohorts[earlier].samples.index[list(found.values())]
                notes.append(f"These are libraries of {earlier}, counted again, and are left out: {listed(found)}.")
        again = samples["recount_of"] != ""
        samples.loc[again, ["verdict", "findings"]] = ["exclude", "recounted"]
        samples.loc[again, "reason"] = "recounted: it is the same library as " + samples["recount_of"]
        checked[title] = replace(cohort, samples=samples, notes=notes)
    return checked
