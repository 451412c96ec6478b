# exmark: from exRNA libraries, or a count matrix, to a consensus biomarker list.


include: "rules/common.smk"


if IS_EXAMPLE:

    include: "rules/example.smk"


for rule_file in CONFIG.assay_parts.rule_files if CONFIG.reference else ():

    include: f"rules/{rule_file}"


if CONFIG.microbes:

    include: "rules/microbes.smk"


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
