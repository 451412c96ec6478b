"""What happens once at the start of a run, and at the end of a failed one."""

import sys
from pathlib import Path
from typing import Any

from exmark.errors import MESSAGE_PREFIX, UserError, exit_with
from exmark.runner.ledger import PlannedJob, clear_outdated

DEFAULT_JOBS_PER_SECOND = 100


def _planned_jobs(dag: Any) -> list[PlannedJob]:
    return [
        PlannedJob([*map(str, job.input)], [*map(str, job.output)], [*map(str, job.log)], dag.needrun(job))
        for job in dag.jobs
    ]


def start_run(output: Path, workflow: Any) -> None:
    # The default limit on submissions protects a cluster. On one machine, its timer only delays the exit by a second.
    limit = workflow.scheduling_settings.max_jobs_per_timespan
    if workflow.local_exec and limit and limit.max_jobs / limit.timespan >= DEFAULT_JOBS_PER_SECOND:
        workflow.scheduler.job_rate_limiter = None
    if workflow.touch:  # `--touch` says that the results stand.
        return
    # With `--allowed-rules`, the other rules' results are absent from the plan but are still wanted.
    whole = any(job.name == "all" for job in workflow.dag.jobs) and not workflow.dag_settings.allowed_rules
    try:
        clear_outdated(output, _planned_jobs(workflow.dag), whole_workflow=whole)
    except OSError as error:
        exit_with(UserError(f"Results cannot be written to {output}: {error.strerror}."))


def repeat_user_errors(dag: Any) -> None:
    """Bring the failed jobs' sentences to the end of the terminal, from a cluster node too."""
    logs = sorted(Path(log) for job in _planned_jobs(dag) if job.will_run for log in job.logs)
    lines = (line for log in logs if log.exists() for line in log.read_text(encoding="utf-8").splitlines())
    for line in dict.fromkeys(line for line in lines if line.startswith(MESSAGE_PREFIX)):
        print(line, file=sys.stderr, flush=True)
