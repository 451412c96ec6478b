"""The whole cohort's normalised values, for plotting and for other tools."""

from collections.abc import Sequence

import pandas as pd
from sklearn import config_context
from sklearn.pipeline import Pipeline

from exmark.cohort.cohort import Cohort
from exmark.cohort.tables.sheet import Sample
from exmark.preprocessing.comparison import cohort_bench
from exmark.preprocessing.settings import PreprocessingSettings
from exmark.preprocessing.steps import preprocessing_steps


def normalized_matrix(
    cohort: Cohort, samples: Sequence[Sample], settings: PreprocessingSettings, seed: int = 0
) -> pd.DataFrame:
    """Features by samples: filtered, normalised, logged and with batches removed."""
    bench = cohort_bench(cohort, samples, settings, seed)
    steps = Pipeline(preprocessing_steps(settings, bench.feature_classes, seed)[1:-1])
    with config_context(enable_metadata_routing=True):
        return steps.fit_transform(bench.counts, bench.y, batch=bench.batch, design=bench.design).T
