"""All the checks, for `exmark check` and for the start of a run."""

from collections.abc import Iterator
from importlib import import_module

from exmark.checks.programs import missing_programs
from exmark.config.schema import Config
from exmark.errors import UserError
from exmark.tables.sheet import Sheet

STAGES = ("paths", "tables", "reads", "mapping", "preprocessing", "selection", "evaluation", "model")
MOST_SHOWN = 40


def _problems(config: Config, sheet: Sheet) -> Iterator[str]:
    for stage in STAGES:
        try:
            yield from import_module(f"exmark.checks.{stage}").problems(config, sheet)
        except UserError as error:
            yield str(error)


def check_everything(config: Config, sheet: Sheet, *, with_conda: bool = False) -> None:
    """`with_conda` says that each rule gets its own environment, so no program need be installed."""
    problems = list(dict.fromkeys(_problems(config, sheet)))
    if not with_conda:
        problems += missing_programs(config)
    if len(problems) > MOST_SHOWN:
        problems[MOST_SHOWN:] = [f"There are {len(problems) - MOST_SHOWN} more problems."]
    if problems:
        raise UserError("\n".join(problems))
