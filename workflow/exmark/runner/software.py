"""The versions of Python, its libraries, R and outside programs, and which of them a job has used."""

import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

MODULE_OF = {"beautifulsoup4": "bs4", "scikit-learn": "sklearn", "pyyaml": "yaml"}
_LIST_R = "p <- installed.packages(); cat('R', format(getRversion()), rbind(paste0('R:', p[, 1]), p[, 'Version']))"


@cache
def library_versions() -> dict[str, str]:
    """Of Python and the libraries that exmark requires."""
    from importlib import metadata  # Too slow for every job to import.

    required = [line for line in metadata.requires("exmark") or [] if "extra ==" not in line]
    names = [re.split(r"[^\w-]", line)[0] for line in required]
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in names}


def module_of(library: str) -> str:
    return MODULE_OF.get(library, library.replace("-", "_"))


def _printed_by(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout if shutil.which(command[0]) else ""


@cache
def _r_versions() -> dict[str, str]:
    words = _printed_by("Rscript", "-e", _LIST_R).split()
    # Of a package that is installed twice, R loads the first.
    return dict(reversed(list(zip(words[::2], words[1::2], strict=False))))


@cache
def outside_version(name: str) -> str | None:
    """Of `R`, an R package such as `R:edgeR`, or a program. None if it is not installed."""
    if name.partition(":")[0] == "R":
        return _r_versions().get(name)
    found = re.search(r"version (\S+)", _printed_by(name, "--version"))
    return found[1] if found else None


def watch_use(libraries: dict[str, str], programs: Iterable[str]) -> Callable[[], dict[str, str]]:
    """A function that gives the versions of all that this process has imported, and of the programs it has started."""
    started = set()

    def note_program(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "subprocess.Popen":
            started.add(Path(str(arguments[0])).name.partition("-")[0])  # bowtie-build is bowtie's.

    def used() -> dict[str, str]:
        outside = [name for name in programs if name in started]
        if r := getattr(sys.modules.get("rpy2.robjects"), "r", None):
            outside += ["R", *sorted(f"R:{name}" for name in r("loadedNamespaces()"))]
        # Snakemake only schedules the job.
        modules = (sys.modules.keys() - {"snakemake"}) | {"python"}
        imported = [name for name in libraries if module_of(name) in modules]
        return {name: libraries[name] for name in imported} | {name: outside_version(name) or "" for name in outside}

    sys.addaudithook(note_program)
    return used
