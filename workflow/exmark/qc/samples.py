"""The QC table: a row for each sample, with its figures, verdict and reason."""

import logging
from collections.abc import Mapping

import numpy as np
import pandas as pd

from exmark.cohort.cohort import Cohort
from exmark.cohort.tables.matrix import could_be_counts
from exmark.qc.blood import blood_scores
from exmark.qc.profiles import profile_figures
from exmark.qc.settings import QcSettings
from exmark.qc.verdicts import judge

SHARE_PREFIX = "share_"
FIRST_COLUMNS = ["verdict", "reason", "depth", "features_detected", "haemolysis", "platelet"]

logger = logging.getLogger(__name__)


def assess_samples(
    cohort: Cohort,
    settings: QcSettings,
    subjects: Mapping[str, str] | None = None,
    library_qc: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """QC from the counts and, for a run from reads, from the assay's table of its libraries."""
    are_counts = could_be_counts(cohort.counts.to_numpy())
    figures = profile_figures(cohort.counts, are_counts)
    figures[["haemolysis", "platelet"]] = blood_scores(cohort) if are_counts else np.nan
    if library_qc is not None:
        figures = figures.join(library_qc.set_index("sample"))
    elif are_counts:
        figures = figures.join(_shares_of_counts(cohort))
    table = judge(figures, settings, subjects or {}).join(figures.drop(columns=["warning", "failure"], errors="ignore"))
    _log_findings(table)
    return table[list(dict.fromkeys([*FIRST_COLUMNS, *table.columns]))]


def _shares_of_counts(cohort: Cohort) -> pd.DataFrame:
    classes = cohort.features["class"]
    if (classes == "").all():
        return pd.DataFrame(index=cohort.counts.index)
    # The commonest only, in case a column of annotations was not RNA classes after all.
    named = classes[classes != ""].value_counts().index[:30]
    totals = cohort.counts.dot(pd.get_dummies(classes.where(classes.isin(named), "other"), dtype=float))
    return totals.div(totals.sum(axis=1), axis=0).add_prefix(SHARE_PREFIX)


def _log_findings(table: pd.DataFrame) -> None:
    for sample, reason in table.loc[table["verdict"] == "exclude", "reason"].items():
        logger.warning("%s is left out of modelling (%s).", sample, reason)
    depth = table["depth"]
    if len(depth) > 5 and depth.between(0.9e6, 1.01e6).all():
        logger.warning("Every sample adds up to about a million: these look like reads per million, not raw counts.")
    tally = table["verdict"].value_counts()
    logger.info("Passed: %d; warned: %d; excluded: %d.", *(tally.get(name, 0) for name in ("pass", "warn", "exclude")))
