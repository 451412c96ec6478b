# The record of what made the results.

from exmark.runner.paths import input_files
from exmark.runner.programs import versions

USER_FILES = [*input_files(CONFIG), *REFERENCE_FILES.values()]


rule record_provenance:
    input:
        files=USER_FILES,
        libraries=expand(out("work/reads/{library}.json"), library=LIBRARIES if CONFIG.reference else []),
    output:
        config=out("provenance/config.yaml"),
        versions=out("provenance/versions.tsv"),
        checksums=out("provenance/inputs.tsv"),
    log:
        out("logs/record_provenance.log"),
    conda:
        "../envs/exmark.yaml"
    threads: 1
    resources:
        mem_mb=memory(200),
        runtime=minutes(5, 1),
    params:
        settings=lambda _: job_settings(
            "record_provenance.py", files=USER_FILES, config=CONFIG, versions=versions(CONFIG, WITH_CONDA)
        ),
    script:
        "../scripts/record_provenance.py"


MATRICES.extend(rules.record_provenance.output)
