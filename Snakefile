# exmark: from exRNA libraries, or a count matrix, to a consensus biomarker list.


include: "rules/common.smk"


if IS_EXAMPLE:

    include: "rules/example.smk"


if CONFIG.reference:

    include: "rules/reads.smk"
    include: "rules/mapping.smk"
    include: "rules/counting.smk"


include: "rules/cohort.smk"
include: "rules/provenance.smk"


if CONFIG.predict:

    include: "rules/prediction.smk"

else:

    include: "rules/normalization.smk"
    include: "rules/evaluation.smk"
    include: "rules/differential.smk"
    include: "rules/report.smk"


keep_records()


rule all:
    default_target: True
    input:
        MATRICES,
        RESULTS,


rule matrices:
    input:
        MATRICES,
