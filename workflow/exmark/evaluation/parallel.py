"""An experiment's fits on several cores of one machine."""

import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

from exmark.evaluation.nested import Experiment

# A fit holds about ten copies of its matrix, so this keeps all the workers under 2 GB.
VALUES_AT_ONCE = 20_000_000
_inherited: list[Experiment] = []


def usable_cores(experiment: Experiment, most: int | None) -> int:
    """Workers are forked, since starting Python afresh takes longer than the fits. That is safe only on Linux."""
    if sys.platform != "linux":
        return 1
    return max(1, min(most or len(os.sched_getaffinity(0)), VALUES_AT_ONCE // max(experiment.study.counts.size, 1)))


def run_fits(experiment: Experiment, tasks: Sequence[tuple[str, int]], cores: int) -> Iterator[Any]:
    """What `Experiment.run` gives for each task, in their order."""
    if min(cores, len(tasks)) <= 1:
        yield from (experiment.run(*task) for task in tasks)
        return
    pool = ProcessPoolExecutor(min(cores, len(tasks)), get_context("fork"), _inherited.append, (experiment,))
    try:
        yield from pool.map(_run, tasks)
    finally:
        pool.shutdown(cancel_futures=True)


def _run(task: tuple[str, int]) -> Any:
    return _inherited[-1].run(*task)
