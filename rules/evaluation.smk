# Nested evaluation of each contrast, in chunks of fits, and then its marker list and locked model.

from exmark.evaluation.chunks import plan_chunks
from exmark.evaluation.design import Design
from exmark.cohort.tables.columns import covariate_column

with user_errors_end_the_run():
    DESIGNS = {
        name: Design.of(contrast, SHEET.samples, CONFIG.batch_covariates) for name, contrast in CONFIG.contrasts.items()
    }
    COVARIATES = {
        column: dict(zip(SHEET.names, covariate_column(SHEET.samples, column))) for column in CONFIG.covariates
    }

DESIGN_FILE = out("work/evaluation/{contrast}/design.json")
CHUNK_FILE = out("work/evaluation/{contrast}/{work}/{chunk}.json")
CHUNKS = {name: plan_chunks(design, CONFIG.evaluation) for name, design in DESIGNS.items()}
EARLIER_COHORTS = [path for source in CONFIG.selection.prior.cohorts for path in (source.counts, source.samples)]
FITTING_INPUTS = {
    "design": DESIGN_FILE,
    "cohort": out("work/cohort.npz"),
    "shared": lambda w: expand(DESIGN_FILE, contrast=CONFIG.contrasts[w.contrast].share_with),
    "earlier": EARLIER_COHORTS,
}
FITTING_SETTINGS = {
    "files": EARLIER_COHORTS,
    "preprocessing": CONFIG.preprocessing,
    "seed": CONFIG.seed,
    "columns": CONFIG.columns if EARLIER_COHORTS else {},
}


rule design_contrast:
    input:
        qc=out("qc/samples.tsv"),
    output:
        design=DESIGN_FILE,
    log:
        out("logs/design_contrast/{contrast}.log"),
    conda:
        "../envs/exmark.yaml"
    threads: 1
    resources:
        mem_mb=memory(300),
        runtime=minutes(5),
    params:
        settings=lambda w: job_settings("design_contrast.py", design=DESIGNS[w.contrast]),
    script:
        "../scripts/design_contrast.py"


rule fit_chunk:
    input:
        **FITTING_INPUTS,
    output:
        fits=CHUNK_FILE,
    log:
        out("logs/fit_chunk/{contrast}/{work}/{chunk}.log"),
    wildcard_constraints:
        work="folds|batches|permutations",
        chunk=r"\d+-\d+",
    conda:
        "../envs/exmark.yaml"
    threads: 1
    resources:
        mem_mb=memory(600, 20),
        runtime=lambda w, input, attempt: minutes(*((120, 600) if w.work == "permutations" else (30, 60)))(
            w, input, attempt
        ),
    params:
        settings=lambda w: job_settings(
            "fit_chunk.py",
            **FITTING_SETTINGS,
            selection=CONFIG.selection.model_dump(exclude={"decoys"}),
            folds=CONFIG.evaluation.folds,
            repeats=CONFIG.evaluation.repeats if w.work == "permutations" else None,
        ),
    script:
        "../scripts/fit_chunk.py"


rule conclude_contrast:
    input:
        unpack(
            lambda w: {
                work: expand(CHUNK_FILE, contrast=w.contrast, work=work, chunk=chunks)
                for work, chunks in CHUNKS[w.contrast].items()
            }
        ),
        **FITTING_INPUTS,
        definition=out("work/feature_definition.json") if CONFIG.reference else [],
    output:
        biomarkers=out("{contrast}/biomarkers.tsv"),
        performance=out("{contrast}/performance.json"),
        predictions=out("{contrast}/predictions.tsv"),
        frequencies=out("{contrast}/frequencies.tsv"),
        marker_values=out("{contrast}/marker_values.tsv"),
        batch_table=out("{contrast}/batch_table.tsv"),
        qpcr=out("{contrast}/qpcr.tsv"),
        sequences=out("{contrast}/markers.fa"),
        model=out("{contrast}/model.json"),
    log:
        out("logs/conclude_contrast/{contrast}.log"),
    conda:
        "../envs/exmark.yaml"
    threads: 1
    resources:
        mem_mb=memory(600, 20),
        runtime=minutes(30, 120),
    params:
        settings=lambda w: job_settings(
            "conclude_contrast.py",
            **FITTING_SETTINGS,
            selection=CONFIG.selection,
            evaluation=CONFIG.evaluation.model_dump(exclude={"fits_per_job"}),
            contrast=CONFIG.contrasts[w.contrast],
            matrix=CONFIG.features if CONFIG.reference else None,
            covariates={
                column: {member.name: cells[member.name] for member in DESIGNS[w.contrast].members}
                for column, cells in COVARIATES.items()
                if SHEET.column(column) != SHEET.column(CONFIG.contrasts[w.contrast].outcome or "")
            },
        ),
    script:
        "../scripts/conclude_contrast.py"


RESULTS.extend(expand(rules.conclude_contrast.output, contrast=CONTRASTS))
