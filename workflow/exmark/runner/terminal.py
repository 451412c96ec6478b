"""What a run says, from Snakemake's log events: its progress, then the verdicts or why it failed."""

import json
import logging
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from exmark.config.schema import Config
from exmark.errors import MESSAGE_PREFIX
from exmark.runner.progress import Progress
from exmark.runner.quick_exit import skip_waits_at_exit
from exmark.runner.supervisor import Supervisor

MOST_VERDICTS = 15


def _verdict(name: str, file: Path) -> str:
    found = json.loads(file.read_bytes())
    return f"{name} ({found['verdict'].replace('_', ' ')}): {found['summary']}"


def summary(config: Config) -> Iterator[str]:
    results = {name: f"{name}/performance.json" for name in config.contrasts}
    places = {"Report": "report.html"}
    if config.predict:
        results = {"Validation": "prediction/scores.validation.json"}
        places = {"Scores": "prediction/scores.tsv", "Report": "prediction/scores.validation.html"}
    verdicts = [_verdict(name, file) for name, path in results.items() if (file := config.output / path).exists()]
    yield from verdicts[:MOST_VERDICTS]
    if verdicts[MOST_VERDICTS:]:
        yield f"The report has {len(verdicts) - MOST_VERDICTS} more verdicts."
    found = [f"{label}: {file}" for label, path in places.items() if (file := config.output / path).exists()]
    yield from found or [f"Results: {config.output}"]


def causes(log: Path) -> list[str]:
    """Why an unfinished job failed, if it did."""
    lines = log.read_text(encoding="utf-8", errors="replace").strip().splitlines() if log.exists() else []
    if any(line.startswith("Traceback") for line in lines):
        return [f"{MESSAGE_PREFIX}A job failed with {lines[-1]} (see {log})"]
    return [line for line in lines if line.startswith(MESSAGE_PREFIX)]


class Narrator(logging.Handler):
    progress: ClassVar[Progress | None] = None  # `exmark run` gives one; plain Snakemake shows its own.

    def __init__(self, config: Config, supervisor: Supervisor) -> None:
        super().__init__()
        self.config, self.supervisor = config, supervisor
        self.unfinished: dict[int, tuple[str, Path, float]] = {}
        self.has_succeeded = False

    def emit(self, record: logging.LogRecord) -> None:
        if self.supervisor.will_write:
            self._follow(vars(record))

    def _follow(self, event: dict[str, Any]) -> None:
        kind, rules = event.get("event"), self.supervisor.rules
        if kind == "run_info" and self.progress:
            jobs = {name: count for name, count in event["stats"].items() if name in rules}
            self.progress.begin(jobs, {name: self.supervisor.stage_of(name) for name in jobs})
        elif kind == "job_info" and (rule := event["rule_name"]) in rules:
            log = Path(self.supervisor.log_of(rules[rule], event["wildcards"]))
            self.unfinished[event["jobid"]] = (rule, log, time.monotonic())
            if self.progress:
                self.progress.job_started(rule)
        elif kind == "job_finished" and event["job_id"] in self.unfinished:
            rule, _, started = self.unfinished.pop(event["job_id"])
            if self.progress:
                self.progress.job_finished(rule, time.monotonic() - started)
        elif kind == "progress":
            self.has_succeeded = event["done"] == event["total"]
        elif str(event["msg"]).startswith("Nothing to be done"):
            self.has_succeeded = True
            if self.progress:
                self.progress.say("Everything is up to date.")

    def close(self) -> None:
        """Snakemake closes its handlers after its own last line."""
        if self.has_succeeded:
            for line in summary(self.config):
                (self.progress or Progress(sys.stderr)).say(line)
            skip_waits_at_exit()
        for line in dict.fromkeys(line for _, log, _ in self.unfinished.values() for line in causes(log)):
            print(line, file=sys.stderr, flush=True)
        self.has_succeeded, self.unfinished = False, {}
        super().close()
