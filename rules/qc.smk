# Sample QC. It is given no group or outcome, so relabelling a sample cannot change it.


rule assess_samples:
    input:
        cohort=out("work/cohort.npz"),
        library_qc=out("work/library_qc.tsv") if CONFIG.reference else [],
        read_lengths=out("work/read_lengths.tsv") if CONFIG.reference else [],
    output:
        samples=out("qc/samples.tsv"),
    log:
        out("logs/assess_samples.log"),
    conda:
        "../envs/exmark.yaml"
    threads: 1
    resources:
        mem_mb=memory(400, 10),
        runtime=minutes(5, 5),
    params:
        settings=lambda _: job_settings(
            "assess_samples.py",
            qc=CONFIG.qc,
            subjects={sample.name: sample.subject for sample in SHEET.samples if sample.subject},
        ),
    script:
        "../scripts/assess_samples.py"


MATRICES.extend(rules.assess_samples.output)
