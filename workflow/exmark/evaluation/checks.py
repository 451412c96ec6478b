"""Whether the covariates and the earlier cohorts can be used."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from exmark.cohort.checks import absent_groups, column_problems, contrast_problems
from exmark.cohort.cohort import Cohort, sample_table
from exmark.cohort.tables.names import listed
from exmark.errors import failure_of
from exmark.evaluation.related import earlier_sheet, earlier_study
from exmark.selection.settings import PriorCohort

if TYPE_CHECKING:
    from exmark.config.schema import Config


def problems(config: "Config", cohort: Cohort) -> Iterator[str]:
    yield from contrast_problems(config.contrasts, cohort.samples)
    if all(contrast.pools for contrast in config.contrasts.values()):
        yield from column_problems("covariates", config.covariates, cohort.samples)
    else:  # The group can confound an outcome that is something else.
        yield from column_problems("covariates", config.covariates, cohort.samples.assign(group=""))
    for source in config.selection.prior.cohorts:
        yield from (f"selection.prior.cohorts: {problem}" for problem in _earlier_problems(source, config, cohort))


def _earlier_problems(source: PriorCohort, config: "Config", cohort: Cohort) -> list[str]:
    if absent := [path for path in (source.counts, source.samples) if not path.exists()]:
        return [f"there is no file {path}." for path in absent]
    if both := set(source.case) & set(source.control):
        return [f"{listed(sorted(both))} cannot be both case and control."]
    samples = sample_table(earlier_sheet(source, config.columns))
    absent_ones = list(absent_groups([*source.case, *source.control], samples))
    return absent_ones or failure_of(earlier_study, source, config.columns, cohort.values)
