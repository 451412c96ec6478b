"""How the sample sheet is read."""

from pydantic import Field

from exmark.section import Label, Section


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
