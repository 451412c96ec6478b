# The cohort that every later stage reads: the user's matrix or the one that counting made, with the sheet and QC.

from exmark.cohort.tables.files import matrix_files
from exmark.config.cohort import stated_values

COHORT_KEYS = {"samples", "counts", "reference", "assay", "columns", "counts_format", "qc"}
if CONFIG.counts:
    COHORT_FILES = {"counts": CONFIG.counts}
else:
    COHORT_FILES = {
        "counts": out(f"matrices/{CONFIG.features}.tsv"),
        "features": FEATURE_TABLE,
        "libraries": out("work/library_qc.tsv"),
        "lengths": out("work/read_lengths.tsv"),
    }


rule load_cohort:
    input:
        **COHORT_FILES,
    output:
        cohort=out("work/cohort.npz"),
        samples=out("qc/samples.tsv"),
    log:
        out("logs/load_cohort.log"),
    conda:
        "../envs/exmark.yaml"
    threads: 1
    resources:
        mem_mb=memory(400, 30),
        runtime=minutes(5, 20),
    params:
        settings=lambda _: job_settings(
            "load_cohort.py",
            files=matrix_files(CONFIG.counts) if CONFIG.counts else [],
            sheet=[(sample.name, sample.values) for sample in SHEET.samples],
            config=CONFIG.model_dump(include=COHORT_KEYS) | {"values": stated_values(CONFIG)},
        ),
    script:
        "../scripts/load_cohort.py"


MATRICES.extend(rules.load_cohort.output)
