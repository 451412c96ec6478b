# FASTQ files to each library's distinct inserts.


rule trim_reads:
    input:
        fastq=lambda w: LIBRARIES[w.library].fastq,
        reference=list(REFERENCE_FILES.values()),
    output:
        inserts=out("work/reads/{library}.npz"),
        account=out("work/reads/{library}.json"),
    log:
        out("logs/trim_reads/{library}.log"),
    conda:
        "../envs/exmark.yaml"
    threads: 1
    resources:
        mem_mb=memory(500, 1.2),
        runtime=minutes(5, 2),
    params:
        settings=lambda w: job_settings(
            "trim_reads.py",
            files=[*LIBRARIES[w.library].fastq, *REFERENCE_FILES.values()],
            sample=LIBRARIES[w.library].name,
            reads=CONFIG.reads.for_sample(LIBRARIES[w.library].kit),
            classes=list(REFERENCE_FILES),
        ),
    script:
        "../scripts/trim_reads.py"
