"""Survival in kidney cancer and ALS, its speed beside glmnet, and a sequencing panel on qPCR, from public files.

python -m benchmarks.clinical [survival] [batches] [speed] [qpcr]
"""

import argparse
import logging
import subprocess
import tempfile
import time

import numpy as np
import pandas as pd

import exmark
from benchmarks.measure import DATA, print_table
from exmark.model.pipeline import preprocess, select

SURVIVAL = {"time": "time", "event": "event"}
FOLDS = {"evaluation": {"leave_one_batch_out": False}, "selection": {"decoys": False}, "progress": False}
# The panel of Ngo et al. 2018, which may have been chosen on the sequenced samples.
PRETERM_PANEL = ["CLCN3", "DAPP1", "PPBP", "MAP3K7CL", "MOB1B", "RAB27B", "RGS18"]
GLMNET_RESAMPLES = 5
SIMULATED_TIMES = 20


def study(name, **settings):
    return exmark.read_cohort(
        DATA / "studies" / name / "counts.tsv.gz", DATA / "studies" / name / "samples.tsv", **settings
    )


def survival():
    cohort, als = study("survival_kirc"), study("../designs/als_survival")
    shuffled = cohort.copy()
    shuffled.obs[["time", "event"]] = cohort.obs[["time", "event"]].sample(frac=1, random_state=0).to_numpy()

    def row(title, given, **settings):
        found = exmark.discover(given, SURVIVAL, **FOLDS, **settings).performance
        clinical = found.adjusted.clinical_alone.auc if found.adjusted else None
        return (
            title,
            len(found.panel),
            found.auc,
            "{:.2f} to {:.2f}".format(*found.auc_interval),
            clinical,
            found.verdict,
        )

    without_sites = {"batch_removal": "none"}
    rows = [
        row("miRNAs", cohort),
        row("With age and stage", cohort, adjust=["age", "stage"]),
        row("miRNAs, sites left in", cohort, **without_sites),
        row("With age and stage, sites left in", cohort, adjust=["age", "stage"], **without_sites),
        row("Times shuffled", shuffled),
        row("ALS", als),
        row("ALS, batches left in", als, **without_sites),
    ]
    print_table(["Kidney cancer, or ALS", "Markers", "Nested C", "Interval", "Age and stage alone", "Verdict"], rows)


def with_simulated_times(cohort, markers, seed):
    """Each batch has a risk of its own, and `markers` abundant miRNAs add to it as they vary within the batch."""
    rng, cohort = np.random.default_rng(seed), cohort.copy()
    counts, batch = cohort.to_df(), cohort.obs["batch"].astype(str)
    logs = np.log2(1 + 1e6 * counts.div(counts.sum(axis=1), axis=0))
    planted = logs[rng.choice(logs.mean().nlargest(200).index, markers, replace=False)]
    risk = (planted - planted.groupby(batch).transform("mean")).to_numpy() @ rng.normal(size=markers)
    risk = 0.8 * risk / (risk.std() or 1) + 0.6 * rng.normal(size=batch.nunique())[pd.factorize(batch)[0]]
    event_at, last_seen = rng.exponential(np.exp(-risk)), rng.exponential(size=len(risk))
    last_seen *= np.quantile(event_at / last_seen, pd.to_numeric(cohort.obs["event"]).mean())
    cohort.obs["time"], cohort.obs["event"] = np.minimum(event_at, last_seen), (event_at <= last_seen).astype(int)
    return cohort


def batches():
    """What leaving batches in adds to C, with and without true markers."""
    quick = FOLDS | {"evaluation": {"repeats": 1, "leave_one_batch_out": False, "learning_curve": False}}

    def cell(cohort, markers, removal):
        given = (with_simulated_times(cohort, markers, seed) for seed in range(SIMULATED_TIMES))
        found = [exmark.discover(one, SURVIVAL, **quick, batch_removal=removal).performance for one in given]
        return f"{np.mean([one.auc for one in found]):.3f}, {sum(one.verdict == 'supported' for one in found)}"

    cohorts = {"Kidney cancer": study("survival_kirc"), "ALS": study("../designs/als_survival")}
    rows = (
        (name, markers, cell(cohort, markers, "combat"), cell(cohort, markers, "none"))
        for name, cohort in cohorts.items()
        for markers in (0, 8)
    )
    print_table(["Counts and batches", "Markers", f"C, and `supported` of {SIMULATED_TIMES}", "Batches left in"], rows)


def speed():
    """glmnet runs a few of the 100 resamples, and its time is scaled up."""
    quick = FOLDS | {"evaluation": {"folds": 2, "repeats": 1, "leave_one_batch_out": False}}
    experiment = exmark.discover(study("survival_kirc"), SURVIVAL, **quick).experiment
    scaled, started = preprocess(experiment.study, experiment.settings), time.process_time()
    select(scaled, experiment.settings)
    ours, outcome = time.process_time() - started, experiment.study.outcome
    script = f"""d <- as.matrix(read.csv('d.csv')); y <- survival::Surv(d[, 1] + 1, d[, 2]); set.seed(0)
        cat(system.time(for (i in 1:{GLMNET_RESAMPLES}) {{ rows <- sample(nrow(d), 0.9 * nrow(d))
        glmnet::cv.glmnet(d[rows, -(1:2)], y[rows], family = 'cox', nfolds = 3, dfmax = 30) }})[['user.self']])"""
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(np.column_stack([outcome.y, scaled.values])).to_csv(f"{folder}/d.csv", index=False)
        theirs = float(subprocess.check_output(["Rscript", "-e", script], cwd=folder, stderr=subprocess.DEVNULL))
    theirs *= 100 / GLMNET_RESAMPLES
    print_table(
        ["100 resamples", "exmark, CPU s", "cv.glmnet, CPU s", "Ratio"],
        [("survival_kirc", ours, theirs, theirs / ours)],
    )


def qpcr():
    contrast, panels = {"case": "preterm", "control": "term"}, {"published": PRETERM_PANEL}
    model = exmark.discover(study("preterm_seq_penn"), contrast, panels=panels, progress=False).panels["published"]

    def row(name):
        found = model.validate(study(name, values="ct"))
        interval = "{:.2f} to {:.2f}".format(*found.auc_interval)
        return name, sum(found.samples.values()), found.auc, interval, found.refit and found.refit.auc, found.verdict

    header = ["Scored", "Samples", "AUC, weights carried over", "Interval", "Refitted", "Verdict"]
    print_table(header, [row("preterm_qpcr_uab")])


if __name__ == "__main__":
    parts = {"survival": survival, "batches": batches, "speed": speed, "qpcr": qpcr}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    logging.disable()
    for part in parser.parse_args().parts or parts:
        parts[part]()
