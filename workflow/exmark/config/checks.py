"""Every stage's check of a config against a cohort."""

from collections.abc import Iterable, Iterator
from importlib import import_module

from exmark.cohort.cohort import Cohort
from exmark.config.schema import Config
from exmark.errors import UserError

STAGES = ("qc", "preprocessing", "selection", "model", "evaluation")
MOST_SHOWN = 40


def cohort_problems(config: Config, cohort: Cohort) -> Iterator[str]:
    """A cohort with no features yet is checked for all else."""
    for stage in STAGES:
        try:
            yield from import_module(f"exmark.{stage}.checks").problems(config, cohort)
        except UserError as error:
            yield str(error)


def refuse(problems: Iterable[str]) -> None:
    """One error that lists them all, if there are any."""
    found = list(dict.fromkeys(problems))
    if len(found) > MOST_SHOWN:
        found[MOST_SHOWN:] = [f"There are {len(found) - MOST_SHOWN} more problems."]
    if found:
        raise UserError("\n".join(found))
