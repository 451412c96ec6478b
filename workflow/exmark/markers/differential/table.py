"""One contrast's differential table, by any method."""

import logging

import pandas as pd

from exmark.cohort.cohort import Cohort
from exmark.errors import UserError
from exmark.evaluation.design import Design
from exmark.markers.differential.observations import Observations, untested_table
from exmark.markers.differential.rank_test import rank_test_table
from exmark.preprocessing.settings import PreprocessingSettings

logger = logging.getLogger(__name__)


def differential_table(
    design: Design, cohort: Cohort, settings: PreprocessingSettings, r_method: str | None = None
) -> pd.DataFrame:
    """A contrast that cannot be tested gives a table that says why, so that the other contrasts finish."""
    try:
        observations = Observations.of(design, cohort, settings)
        if r_method is None:
            return rank_test_table(observations, settings)
        from exmark.markers.differential.r_tests import r_table  # starts R

        return r_table(r_method, observations, settings)
    except UserError as error:
        logger.warning("Not tested. %s", error)
        return untested_table(cohort, str(error))
