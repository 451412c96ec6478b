# Nested evaluation of each contrast, in chunks of fits, and then its marker list and locked model.

from exmark.cohort.study import Study
from exmark.config.cohort import planned
from exmark.markers.files import contrast_files
from exmark.evaluation.settings import DiscoverySettings
from exmark.evaluation.work import plan_chunks

with user_errors_end_the_run():
    PLANNED = planned(CONFIG)
    CHUNKS = {name: plan_chunks(Study.of(PLANNED, one), CONFIG) for name, one in CONFIG.contrasts.items()}

CHUNK_FILE = out("work/evaluation/{contrast}/{work}/{chunk}.pickle")
EARLIER_COHORTS = [path for source in CONFIG.selection.prior.cohorts for path in (source.counts, source.samples)]
FITTING_INPUTS = {"cohort": out("work/cohort.npz"), "earlier": EARLIER_COHORTS}


def experiment_settings(script, wildcards, unused):
    names = [wildcards.contrast, *CONFIG.contrasts[wildcards.contrast].share_with]
    return job_settings(
        script,
        files=EARLIER_COHORTS,
        contrasts={name: CONFIG.contrasts[name] for name in names},
        discovery=CONFIG.part(DiscoverySettings, exclude=unused),
        matrix=CONFIG.features if CONFIG.reference else None,
    )


def unused_by_fits(work):
    """Changing these leaves the fits as they are."""
    needed = {"folds", "repeats"} if work == "permutations" else {"folds"}
    evaluation = set(type(CONFIG.evaluation).model_fields) - needed
    return {"covariates": True, "subgroups": True, "selection": {"decoys"}, "evaluation": evaluation}


rule fit_chunk:
    input:
        **FITTING_INPUTS,
    output:
        fits=CHUNK_FILE,
    log:
        out("logs/fit_chunk/{contrast}/{work}/{chunk}.log"),
    wildcard_constraints:
        work="[a-z]+",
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
        settings=lambda w: experiment_settings("fit_chunk.py", w, unused_by_fits(w.work)),
    script:
        "../scripts/fit_chunk.py"


rule conclude_contrast:
    input:
        **FITTING_INPUTS,
        fits=lambda w: [
            CHUNK_FILE.format(contrast=w.contrast, work=work, chunk=chunk)
            for work, chunks in CHUNKS[w.contrast].items()
            for chunk in chunks
        ],
        definition=MODEL_DEFINITION if CONFIG.reference else [],
    output:
        **{f"file_{at}": out(f"{{contrast}}/{name}") for at, name in enumerate(contrast_files(CONFIG.panels))},
    log:
        out("logs/conclude_contrast/{contrast}.log"),
    conda:
        "../envs/exmark.yaml"
    threads: 1
    resources:
        mem_mb=memory(600, 20),
        runtime=minutes(30, 120),
    params:
        settings=lambda w: experiment_settings("conclude_contrast.py", w, {"evaluation": {"fits_per_job"}}),
    script:
        "../scripts/conclude_contrast.py"


RESULTS.extend(expand(rules.conclude_contrast.output, contrast=CONTRASTS))
