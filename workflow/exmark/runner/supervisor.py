"""Ties a Snakemake run to the output folder's records, also when another workflow imports this one.

Every rule gets one more input, a file that is written as the run is planned. It is `ancient` for a job whose results
stand, so exactly the others find it newer than their outputs. Snakemake's log events say when jobs start.

This is the only module that reads Snakemake's rules. It must, because Snakemake has no way to declare a job outdated,
and runs no hook of an imported workflow.
"""

import hashlib
import json
import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from exmark.cohort.tables.sheet import Sheet
from exmark.config.schema import Config
from exmark.errors import UserError, exit_with
from exmark.runner.first_release import LEDGER
from exmark.runner.output_folder import LOCK, OutputFolder, PlannedJob, lock
from exmark.runner.owner import cohort_of
from exmark.runner.programs import outside_software
from exmark.runner.record import described_inputs, name_in, record_path, remove_empty_folders
from exmark.runner.software import library_versions, outside_version
from exmark.staging import staged


class Supervisor(logging.Handler):
    def __init__(self, workflow: Any, config: Config, sheet: Sheet, *, with_conda: bool) -> None:
        super().__init__()
        self.workflow, self.config, self.sheet, self.with_conda = workflow, config, sheet, with_conda
        self.output, self.programs = config.output, outside_software(config)
        self.this_run = f".snakemake/exmark/{hashlib.sha256(bytes(self.output)).hexdigest()[:16]}.json"
        self.rules: dict[str, Any] = {}
        self.targets: list[str] = []
        self.jobs: dict[Path, PlannedJob] = {}
        self.others: dict[Path, PlannedJob] = {}
        self.outdated: set[Path] | None = None
        self.will_write = self.has_started = False

    def adopt(self, rules: Sequence[Any], targets: list[str], ancient: Callable[[str], str]) -> None:
        """`targets` are all the results that the config asks for, whichever of them this run is to make."""
        self.targets = targets
        for rule in rules:
            if "settings" in rule.params.keys():  # noqa: SIM118
                self.rules[rule.name] = rule
                rule.set_input(this_run=lambda wildcards, rule=rule: self._input(rule, ancient, wildcards))

    def stage_of(self, rule_name: str) -> str:
        """Each stage has a file of rules."""
        return Path(str(self.rules[rule_name].snakefile)).stem.replace("_", " ")

    def log_of(self, rule: Any, wildcards: Any) -> str:
        return str(rule.expand_log(dict(wildcards.items()))[0])

    def _key(self, rule: Any, wildcards: Any) -> Path:
        return record_path(self.output, self.log_of(rule, wildcards))

    def _input(self, rule: Any, ancient: Callable[[str], str], wildcards: Any) -> str:
        if self.outdated is None:
            self.outdated = set()
            if self.workflow.is_main_process:
                with self._refusals():
                    self.outdated = self._plan()
        return self.this_run if self._key(rule, wildcards) in self.outdated else ancient(self.this_run)

    def _find_jobs(self) -> bool:
        """Follows the targets back through the rules. False if another workflow left one of the rules out."""
        pending, seen = list(self.targets), set()
        while pending:
            path = pending.pop()
            if path in seen:
                continue
            if rule := next((rule for rule in self.rules.values() if rule.is_producer(path)), None):
                wildcards = rule.get_wildcards(path)
                inputs, outputs = rule.expand_input(wildcards)[0], rule.expand_output(wildcards)[0]
                settings = rule.expand_params(wildcards, inputs, outputs, None)[0].settings
                job = PlannedJob(
                    settings, [str(file) for file in inputs if file != self.this_run], [*map(str, outputs)]
                )
                # The example's simulation writes inputs, which are no results to replace.
                (self.jobs if name_in(self.output, path) else self.others)[self._key(rule, wildcards)] = job
                seen.update(job.outputs)
                pending += job.inputs
        return seen.issuperset(self.targets)

    def _plan(self) -> set[Path]:
        self.will_write = self.workflow.executor_plugin is not None and not self.workflow.dryrun
        if self.will_write and (self.output / LOCK).exists():
            lock(self.output)
        has_every_rule = self._find_jobs()
        self.folder = folder = OutputFolder(self.output)
        folder.refuse_to_overwrite(self.jobs.values())
        if self.will_write:
            lock(self.output)
        with staged({"run": Path(self.this_run)}) as draft:
            about = {"output": str(self.output), "libraries": library_versions(), "programs": self.programs}
            # Snakemake would overlook a newer file that has the same content.
            draft["run"].write_text(json.dumps(about | {"planned": time.time()}), encoding="utf-8")
        unwanted = folder.records.keys() - self.jobs.keys() - self.others.keys()
        if not has_every_rule:
            unwanted &= {self.output / LEDGER}
        outdated = folder.with_descendants(folder.outdated(self.jobs, self._is_installed) | unwanted)
        if self.will_write:
            self._backdate(path for key in outdated & self.jobs.keys() for path in self.jobs[key].outputs)
        return outdated

    def _backdate(self, outputs: Iterable[str]) -> None:
        """A file that another clock dated in the future would look current."""
        now = Path(self.this_run).stat().st_mtime
        for path in map(Path, outputs):
            if path.exists() and path.stat().st_mtime >= now:
                os.utime(path, (now - 2, now - 2))

    def _is_installed(self, name: str, version: str) -> bool:
        if name in library_versions():
            return version == library_versions()[name]
        # Snakemake reruns the jobs of a conda environment that has changed.
        return self.with_conda or name.partition(":")[0] not in self.programs or version == outside_version(name)

    def emit(self, record: logging.LogRecord) -> None:
        event = vars(record)
        if self.will_write and event.get("event") == "job_info" and event["rule_name"] in self.rules:
            key = self._key(self.rules[event["rule_name"]], event["wildcards"])
            with self._refusals():
                if self.workflow.touch:
                    self._declare_current(key)
                else:
                    self._make_way(key)

    def _make_way(self, key: Path) -> None:
        if not self.has_started:
            self.has_started = True
            remove_empty_folders(self.output, self.folder.clear(self.outdated or set()))
            cohort_of(self.config, self.sheet).save(self.output)
        self.folder.clear({key})

    def _declare_current(self, key: Path) -> None:
        """`--touch` says that the results stand."""
        if (record := self.folder.records.get(key)) and (job := self.jobs.get(key)):
            record.settings, record.inputs = job.settings, described_inputs(self.output, job.inputs)
            record.software = {}
            record.save(key)

    @contextmanager
    def _refusals(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            exit_with(error)
        except OSError as error:
            exit_with(UserError(f"Results cannot be written to {self.output}: {error.strerror}."))
