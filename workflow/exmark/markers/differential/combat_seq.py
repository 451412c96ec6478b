"""ComBat-seq (Zhang, Parmigiani and Johnson 2020) through R: batch-corrected counts for export."""

import logging
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from exmark.cohort.cohort import Cohort
from exmark.cohort.tables.names import listed
from exmark.cohort.tables.sheet import Sample
from exmark.errors import UserError
from exmark.markers.differential.r_bridge import call, numbers
from exmark.preprocessing.comparison import cohort_bench
from exmark.preprocessing.settings import PreprocessingSettings

logger = logging.getLogger(__name__)


def combat_seq_matrix(cohort: Cohort, samples: Sequence[Sample], settings: PreprocessingSettings) -> pd.DataFrame:
    """Filtered features by samples. It is given no groups, and cannot correct a batch of one, which is left out."""
    sizes = Counter(sample.batch for sample in samples)
    if alone := [sample.name for sample in samples if sizes[sample.batch] == 1]:
        logger.warning("Left out of the ComBat-seq matrix, each being alone in its batch: %s.", listed(alone))
    if len(sizes) - len(alone) < 2:
        raise UserError("combat_seq needs two batches of two or more samples that pass QC; remove it from 'export'.")
    bench = cohort_bench(cohort, [sample for sample in samples if sizes[sample.batch] > 1], settings, seed=0)
    counts = bench.counts.T
    corrected = numbers(call("sva::ComBat_seq", counts.to_numpy().round(), bench.batch))
    return pd.DataFrame(corrected.astype(np.int64), index=counts.index, columns=counts.columns)
