"""The frame around every script: settings, logging, clear errors, and outputs that appear whole or not at all."""

import errno
import gc
import json
import logging
import os
import resource
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from exmark.errors import UserError, as_message, exit_with
from exmark.staging import staged

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

# Collecting garbage while libraries load and at exit is a third of a short job, so scripts import this module first.
gc.set_threshold(200_000)
_STARTED = time.perf_counter()


@dataclass(frozen=True)
class Task:
    input: Any
    output: dict[str, Path]
    settings: dict[str, Any]
    wildcards: Any
    threads: int


def _use_one_blas_thread() -> None:
    """Threaded sums round differently, and results must not depend on the core count."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    threadpool_limits(1)


def _log_to(log: Path, name: str) -> None:
    logger = logging.getLogger("exmark")
    logger.setLevel(logging.INFO)
    logger.propagate = False
    for handler in (logging.FileHandler(log, "w", encoding="utf-8"), logging.StreamHandler()):
        handler.setFormatter(logging.Formatter("[%(job)s] %(message)s", defaults={"job": name}))
        logger.addHandler(handler)


def _usage(rule: Any) -> str:
    """For whoever sizes a cluster's requests."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return f"Took {time.perf_counter() - _STARTED:.2f} s and {peak:.0f} MB of {rule.resources.mem_mb} MB."


def _as_user_error(error: Exception, name: str) -> Exception | None:
    if isinstance(error, OSError) and error.errno in _NO_ROOM:
        return UserError(f"There is no room left to write the results of {name}. Free some space and run again.")
    if isinstance(error, MemoryError):
        return UserError(f"The job {name} ran out of memory. Give it more and run again.")
    return error if isinstance(error, UserError) else None


@contextmanager
def job(rule: Any) -> Iterator[Task]:
    """`rule` is the object that Snakemake hands to a script."""
    name = " ".join([rule.rule, *rule.wildcards])
    log = Path(rule.log[0])
    _use_one_blas_thread()
    try:
        _log_to(log, name)
        with staged({key: Path(path) for key, path in rule.output.items()}) as output:
            yield Task(rule.input, output, json.loads(rule.params.settings), rule.wildcards, rule.threads)
            with log.open("a", encoding="utf-8") as stream:
                print(_usage(rule), file=stream)
    except Exception as error:
        user_error = _as_user_error(error, name)
        with suppress(OSError), log.open("a", encoding="utf-8") as stream:
            print(as_message(user_error) if user_error else traceback.format_exc(), file=stream)
        if user_error:
            exit_with(user_error)
        raise
    gc.freeze()
