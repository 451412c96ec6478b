"""How microbes are called."""

from pydantic import Field

from exmark.section import HomePath, Labels, Section

DATABASE_FILES = ("hash.k2d", "opts.k2d", "taxo.k2d")


class MicrobeSettings(Section):
    database: HomePath = Field(description="The folder of a Kraken 2 database.")
    confidence: float = Field(
        0.1, ge=0, le=1, description="Kraken 2's `--confidence`. At 0, many reads are given to the wrong genus."
    )
    blanks: Labels = Field((), description="The sheet's water samples.")
