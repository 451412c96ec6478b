"""Timing and printing, shared by the benchmarks."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml
from threadpoolctl import threadpool_limits

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("EXMARK_DATA", ROOT.parent / "shared" / "data"))


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    """Of the largest single process."""


def run_command(command: Sequence[object], cwd: Path | None = None, env: dict[str, str] | None = None) -> Cost:
    with tempfile.TemporaryFile() as printed:
        start = time.perf_counter()
        process = subprocess.Popen([*map(str, command)], cwd=cwd, env=env, stdout=printed, stderr=printed)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            printed.seek(0)
            raise RuntimeError(f"{command} failed:\n{printed.read()[-4000:].decode(errors='replace')}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def run_snakemake(folder: Path, config: dict[str, object], *arguments: object, cores: int = 2) -> Cost:
    """Run the workflow in `folder`. Paths in `config` are given as text."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    options = ["-s", ROOT / "Snakefile", "--configfile", "config.yaml", "--cores", cores]
    return run_command([sys.executable, "-m", "snakemake", *arguments, *options], cwd=folder)


def time_call(call: Callable[[], object], repeats: int = 1) -> float:
    """The shortest wall time of `repeats` calls, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def cost_of(call: Callable[[], object]) -> Cost:
    """One call on one thread. Its memory is what it adds to this process, which Linux lets us measure afresh."""

    def megabytes(field: str) -> float:
        return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024

    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("VmRSS")
    with threadpool_limits(1):
        seconds = time_call(call)
    return Cost(seconds, seconds, megabytes("VmHWM") - before)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return "" if value is None else str(value)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A Markdown table, each row printed as soon as it is known."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)
