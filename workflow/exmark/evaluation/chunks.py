"""How a contrast's fits are shared out among jobs. Each fit has a number that alone decides its result."""

from exmark.evaluation.design import Design
from exmark.evaluation.settings import EvaluationSettings

# With more batches than this, several are left out at a time.
MOST_BATCH_FITS = 20
# A job fits about this many samples in all, so that its start-up is a small part of its time.
_SAMPLES_PER_JOB = 1200
# Permutations come in hundreds, so their jobs can be longer and still keep every core busy.
_LONGER_FOR_PERMUTATIONS = 8


def plan_chunks(design: Design, settings: EvaluationSettings) -> dict[str, list[str]]:
    """The chunks of each kind of work. The design is from before QC, which can only make some of them empty."""
    fits = settings.folds * settings.repeats
    per_job = settings.fits_per_job or max(1, _SAMPLES_PER_JOB // max(len(design.members), 1))
    permutations_per_job = max(1, (settings.fits_per_job or _LONGER_FOR_PERMUTATIONS * per_job) // fits)
    batches = len(design.mixed_batches()) if settings.leave_one_batch_out and len(design.batch_table()) > 1 else 0
    chunks = {
        "folds": chunk_names(fits, per_job),
        "batches": chunk_names(min(batches, MOST_BATCH_FITS), per_job),
        "permutations": chunk_names(settings.permutations, permutations_per_job),
    }
    return chunks if design.can_be_fitted(settings.folds) else {kind: [] for kind in chunks}


def chunk_names(total: int, per_job: int) -> list[str]:
    """Such as `1-8` and `9-15`. A greater total keeps the full chunks, so their results are reused."""
    return [f"{first + 1}-{min(first + per_job, total)}" for first in range(0, total, per_job)]


def numbers_in(chunk: str) -> range:
    """The chunk's fits, numbered from 0."""
    first, last = map(int, chunk.split("-"))
    return range(first - 1, last)
