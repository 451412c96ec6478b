"""Clearing results that a run is about to outdate, so that none is mistaken for a new one.

Snakemake removes a job's outputs only when that job starts, and never those of a sample or contrast that has gone.
The ledger lists each job that wrote under the output folder, with its inputs. Nothing outside it is ever removed.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path

from exmark.staging import draft_of, remove, staged

LEDGER = Path("work/ledger.json")
Entry = dict[str, list[str]]


@dataclass(frozen=True)
class PlannedJob:
    inputs: list[str]
    outputs: list[str]
    logs: list[str]
    will_run: bool


def _within(folder: Path, paths: Iterable[str | Path]) -> list[str]:
    relative = (Path(os.path.relpath(path, folder)) for path in paths)
    return [str(path) for path in relative if path.parts[:1] not in ((), ("..",))]


def _read(folder: Path) -> list[Entry]:
    path = folder / LEDGER
    return json.loads(path.read_bytes()) if path.exists() else []


def results_among(folder: Path, paths: Iterable[Path]) -> list[Path]:
    """Those of `paths` that an earlier run wrote into `folder`."""
    written = {folder.resolve() / name for entry in _read(folder) for name in entry["outputs"]}
    return [path for path in paths if path.resolve() in written]


def _with_descendants(outdated: set[str], entries: list[Entry]) -> set[str]:
    sources = {output: entry["inputs"] for entry in entries for output in entry["outputs"]}
    for output in TopologicalSorter(sources).static_order():
        if not outdated.isdisjoint(sources.get(output, ())):
            outdated.add(output)
    return outdated


def clear_outdated(folder: Path, jobs: list[PlannedJob], *, whole_workflow: bool) -> None:
    """Remove what `jobs` will rewrite and all that was made from it; for a whole run, also what they no longer make."""
    planned = [
        {"inputs": _within(folder, job.inputs), "outputs": _within(folder, job.outputs + job.logs)} for job in jobs
    ]
    current = {output for entry in planned for output in entry["outputs"]}
    earlier = _read(folder)
    outdated = {output for job, entry in zip(jobs, planned, strict=True) if job.will_run for output in entry["outputs"]}
    unplanned = [{**entry, "outputs": [name for name in entry["outputs"] if name not in current]} for entry in earlier]
    if whole_workflow:
        outdated.update(name for entry in unplanned for name in entry["outputs"])
    else:
        outdated = _with_descendants(outdated, unplanned)
    for name in _within(folder, (folder / name for name in outdated)):
        remove(folder / name)
        remove(draft_of(folder / name))
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):
                (folder / parent).rmdir()
    kept = [entry for entry in unplanned if not outdated.issuperset(entry["outputs"])]
    with staged({"ledger": folder / LEDGER}) as draft:
        draft["ledger"].write_text(json.dumps(planned + kept), encoding="utf-8")
