# The counts that every later stage reads: the user's matrix, or the one that counting made.

from exmark.cohort.checks import takes_normalized
from exmark.cohort.tables.files import matrix_files

if CONFIG.counts:
    COHORT_FILES = {"counts": CONFIG.counts}
    COHORT_SETTINGS = {
        "files": matrix_files(CONFIG.counts),
        "samples": SHEET.names,
        # `group` is never a feature, so filling it in need not load the matrix again.
        "sample_columns": {name: cells for name, cells in SHEET.cells.items() if name != "group"},
        "format": CONFIG.counts_format.model_dump(),
        "normalized": takes_normalized(CONFIG),
    }
else:
    COHORT_FILES = {"counts": out(f"matrices/{CONFIG.features}.tsv"), "features": out("matrices/features.tsv")}
    COHORT_SETTINGS = {}


rule load_cohort:
    input:
        **COHORT_FILES,
    output:
        cohort=out("work/cohort.npz"),
    log:
        out("logs/load_cohort.log"),
    conda:
        "../envs/exmark.yaml"
    threads: 1
    resources:
        mem_mb=memory(400, 30),
        runtime=minutes(5, 20),
    params:
        settings=lambda _: job_settings("load_cohort.py", **COHORT_SETTINGS),
    script:
        "../scripts/load_cohort.py"
