"""How the sample sheet and the matrix are read."""

from typing import Literal

from pydantic import Field

from exmark.section import Label, Section

Values = Literal["counts", "normalized", "log", "ct"]
# Cohorts of different kinds join as `mixed`, which is treated like counts.
Scale = Values | Literal["mixed"]


class SheetColumns(Section):
    sample: Label | None = Field(
        default=None,
        description="The sheet's column of sample IDs. Set it unless the heading is `sample`, `sample_id`, "
        "`sample_name` or `id`, in any letter case.",
    )
    group: Label | None = Field(
        default=None,
        description="The column whose values the contrasts compare. Set it unless the heading is `group`, `label`, "
        "`class`, `condition` or `diagnosis`.",
    )
    batch: Label | None = Field(
        default=None,
        description="The column of processing batches, if it is not called `batch`. Of several, choose the step that "
        "varied most; for plasma that is often RNA isolation.",
    )
    subject: Label | None = Field(
        default=None,
        description="The column that says which samples come from one person, so that they stay in one fold. Set it "
        "unless the heading is `subject`, `patient`, `donor`, `participant` or `individual`.",
    )
    kit: Label | None = Field(default=None, description="The column of library kits, if it is not called `kit`.")
    fastq: Label | None = Field(
        default=None, description="The column of read 1 files, if it is not called `fastq`, `fastq_1`, `fq1` or `R1`."
    )
    fastq_2: Label | None = Field(
        default=None, description="The column of read 2 files, if it is not called `fastq_2`, `fq2` or `R2`."
    )
    bam: Label | None = Field(default=None, description="The column of aligned reads, if it is not called `bam`.")


class CountsFormat(Section):
    worksheet: Label | None = Field(
        default=None,
        description="The worksheet that holds the matrix, or the layer of an `.h5ad` file. Set it when several fit.",
    )
    empty: Literal["zero"] | None = Field(
        default=None,
        description="`zero` reads empty and `NA` cells as 0. Set it only if they mean that no reads were seen.",
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark. Set it when `1,234` could be a thousand or a fraction."
    )
    strand: Literal["unstranded", "forward", "reverse"] | None = Field(
        default=None,
        description="Which of STAR's three counts to take. By default, a strand that has over 80% of the reads.",
    )
