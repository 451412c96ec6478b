"""Clearing results that a run is about to outdate, so that none is mistaken for a new one.

Snakemake removes a job's outputs only when that job starts, and never those of a sample or contrast that has gone.
The ledger lists each job that wrote under the output folder, with its inputs. Nothing outside it is ever removed.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from graphlib import TopologicalSorter
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from exmark.staging import draft_of, remove, staged

LEDGER = Path("work/ledger.json")
ARCHIVES = Path("replaced")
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


def _archive_models(folder: Path, outdated: set[str], entries: list[Entry]) -> None:
    """A lab may have built on a locked model, and its inputs may be gone, so it is packed away and never just lost."""
    models = [Path(name) for name in outdated if Path(name).name == "model.json" and (folder / name).is_file()]
    if not models:
        return
    kept = {Path("provenance"), *(model.parent for model in models)}
    names = sorted(name for entry in entries for name in entry["outputs"] if Path(name).parent in kept)
    written = datetime.fromtimestamp(max((folder / model).stat().st_mtime for model in models))
    with (
        staged({"archive": folder / ARCHIVES / f"{written:%Y-%m-%d_%H-%M-%S.%f}.zip"}) as draft,
        ZipFile(draft["archive"], "w", ZIP_DEFLATED) as archive,
    ):
        for name in names:
            if (folder / name).is_file():
                archive.write(folder / name, name)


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
    outdated = set(_within(folder, (folder / name for name in outdated)))
    _archive_models(folder, outdated, earlier)
    for name in outdated:
        remove(folder / name)
        remove(draft_of(folder / name))
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):
                (folder / parent).rmdir()
    kept = [entry for entry in unplanned if not outdated.issuperset(entry["outputs"])]
    with staged({"ledger": folder / LEDGER}) as draft:
        draft["ledger"].write_text(json.dumps(planned + kept), encoding="utf-8")
