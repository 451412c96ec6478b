"""All the checks, for `exmark check` and for the start of a run."""

from collections.abc import Iterator
from importlib import import_module

from exmark.cohort.tables.sheet import Sheet
from exmark.config.schema import Config
from exmark.errors import UserError
from exmark.runner.programs import mismatched_pythons, missing_programs

STAGES = (
    "exmark.runner.paths",
    "exmark.cohort.checks",
    "exmark.assays.small_rna.reads.checks",
    "exmark.assays.small_rna.checks",
    "exmark.preprocessing.checks",
    "exmark.selection.checks",
    "exmark.evaluation.checks",
    "exmark.model.checks",
)
MOST_SHOWN = 40


def _problems(config: Config, sheet: Sheet) -> Iterator[str]:
    for stage in STAGES:
        try:
            yield from import_module(stage).problems(config, sheet)
        except UserError as error:
            yield str(error)


def check_everything(config: Config, sheet: Sheet, *, with_conda: bool = False) -> None:
    """`with_conda` says that each rule gets its own environment, so no program need be installed."""
    problems = list(dict.fromkeys(_problems(config, sheet)))
    problems += mismatched_pythons(config) if with_conda else missing_programs(config)
    if len(problems) > MOST_SHOWN:
        problems[MOST_SHOWN:] = [f"There are {len(problems) - MOST_SHOWN} more problems."]
    if problems:
        raise UserError("\n".join(problems))
