"""The frame around every script: settings, logging, clear errors, and outputs that appear whole and with a record."""

import hashlib
import json
import logging
import os
import resource
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from exmark.errors import ProgramError, UserError, as_message, exit_with, is_full_disk
from exmark.runner.quick_exit import skip_waits_at_exit
from exmark.runner.record import Drafts, Record, described_inputs, name_in, record_path
from exmark.runner.software import watch_use

_STARTED = time.perf_counter()


@dataclass(frozen=True)
class Task:
    input: Any
    output: dict[str, Path]
    settings: dict[str, Any]
    wildcards: Any
    threads: int
    # For files whose names are not known beforehand: what is written in `folder("figures")` joins <output>/figures.
    folder: Callable[[str], Path]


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
    if is_full_disk(error):
        return UserError(f"There is no room left to write the results of {name}. Free some space and run again.")
    if isinstance(error, MemoryError):
        return UserError(f"The job {name} ran out of memory. Give it more and run again.")
    return error if isinstance(error, UserError | ProgramError) else None


@contextmanager
def _recorded(rule: Any) -> Iterator[Task]:
    run = json.loads(Path(rule.input.this_run).read_bytes())
    output, log, settings = Path(run["output"]), rule.log[0], rule.params.settings
    inputs = described_inputs(output, (path for path in rule.input if path != rule.input.this_run))
    software_used = watch_use(run["libraries"], run["programs"])
    with Drafts(hashlib.sha256(log.encode()).hexdigest()[:8]) as drafts:
        files = {key: drafts.file(Path(path)) for key, path in rule.output.items()}
        own = json.loads(json.dumps(settings))  # A copy, which the script may change.
        yield Task(rule.input, files, own, rule.wildcards, rule.threads, lambda name: drafts.folder(output / name))
        with Path(log).open("a", encoding="utf-8") as stream:
            print(_usage(rule), file=stream)
        declared: dict[str, str | None] = {
            name: None for path in (log, *rule.output) if (name := name_in(output, path))
        }
        record = Record(settings, inputs, software_used(), declared)
        drafts.publish(output, record, record_path(output, log), map(Path, rule.output))


@contextmanager
def job(rule: Any) -> Iterator[Task]:
    """`rule` is the object that Snakemake hands to a script."""
    name = " ".join([rule.rule, *rule.wildcards])
    log = Path(rule.log[0])
    _use_one_blas_thread()
    try:
        _log_to(log, name)
        with _recorded(rule) as task:
            yield task
    except Exception as error:
        user_error = _as_user_error(error, name)
        with suppress(OSError), log.open("a", encoding="utf-8") as stream:
            print(as_message(user_error) if user_error else traceback.format_exc(), file=stream)
        if user_error:
            exit_with(user_error)
        raise
    skip_waits_at_exit()
