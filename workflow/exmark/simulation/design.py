"""What a simulated cohort is made of. Nothing here imports NumPy, so a workflow can name the files beforehand."""

from typing import NamedTuple

CLASSES = ("univec", "rRNA", "miRNA", "hairpin", "piRNA", "tRNA", "Y_RNA", "snoRNA", "lncRNA", "mRNA")
CONTROL, CASE = "healthy", "cancer"


class Donor(NamedTuple):
    sample: str
    group: str
    batch: str


def balanced_design(samples: int = 40, batches: int = 3) -> list[Donor]:
    """Controls and cases in turn, so that every batch holds both. The defaults are the example's."""
    width = max(2, len(str(samples)))
    return [
        Donor(f"S{index + 1:0{width}}", (CONTROL, CASE)[index % 2], f"run{index * batches // samples + 1}")
        for index in range(samples)
    ]
