"""The cohort that a config describes."""

from importlib import import_module
from pathlib import Path

import pandas as pd

from exmark.cohort.cohort import Cohort, sample_table
from exmark.cohort.feature_names import describe
from exmark.cohort.sources import read_cohort
from exmark.cohort.tables.settings import Values
from exmark.cohort.tables.sheet import Sheet
from exmark.config.checks import cohort_problems, refuse
from exmark.config.schema import Config
from exmark.model.file import read_model
from exmark.qc.samples import assessed

# A larger matrix is left to the first job, so that the checks before a run take seconds.
MOST_BYTES_PREVIEWED = 30_000_000


def stated_values(config: Config) -> Values | None:
    """A matrix to be scored is taken to be like the model's own."""
    return read_model(config.predict.model)["values"] if config.predict and not config.values else config.stated_values


def given_cohort(config: Config, sheet: Sheet | None) -> Cohort:
    assert config.counts
    return read_cohort(config.counts, sheet, stated_values(config), config.counts_format)


def without_counts(sheet: Sheet, features: pd.DataFrame | None = None, values: Values | None = None) -> Cohort:
    """As much of a cohort as planning needs."""
    samples = sample_table(sheet)
    return Cohort(samples[[]], samples, describe([]) if features is None else features, values or "counts")


def preview(config: Config, sheet: Sheet) -> Cohort:
    """As much of the cohort as can be known before a run."""
    if config.counts and _size(config.counts) <= MOST_BYTES_PREVIEWED:
        return given_cohort(config, sheet)
    if config.reference and config.named_features and not config.is_example:
        possible_features = import_module(config.assay_parts.checks[-1]).possible_features
        return without_counts(sheet, possible_features(config.reference, config.named_features))
    return without_counts(sheet, values=stated_values(config))


def prepared(config: Config, cohort: Cohort, libraries: pd.DataFrame | None = None) -> Cohort:
    """Checked against the config, put in order, and with QC: ready for any later stage."""
    refuse(cohort_problems(config, cohort))
    return assessed(cohort.in_order(), config.qc, libraries, config.assay_confounders)


def _size(path: Path) -> int:
    """Roughly, once unpacked."""
    files = [file for file in (path.iterdir() if path.is_dir() else [path]) if file.is_file()]
    return sum(file.stat().st_size * (1 if file.suffix in (".tsv", ".csv", ".txt") else 4) for file in files)
