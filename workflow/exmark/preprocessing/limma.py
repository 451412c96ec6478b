"""limma's `removeBatchEffect` (Ritchie et al. 2015), keeping each batch's shift for later samples."""

import numpy as np

from exmark.preprocessing.base import Floats
from exmark.preprocessing.batch import BatchFit, KnownBatchRemover, Training
from exmark.section import Labels


class LinearBatchRemover(KnownBatchRemover):
    """Moves every batch's mean to the unweighted mean of the batches. A batch of one lands on that mean.

    `covariates` names the sheet columns that reach `fit` as `design`. They and `protect_class` shape estimates only.
    """

    def __init__(self, covariates: Labels = (), protect_class: bool = False) -> None:
        self.covariates = covariates
        self.protect_class = protect_class

    def learn_batches(self, training: Training) -> None:
        fit = BatchFit.of(training.values, training.batch, self._protected(training))
        self.center_ = fit.means.mean(axis=0)
        maps = {name: self.new_batch(mean[None]) for name, mean in zip(fit.names, fit.means, strict=True)}
        self._keep(maps if len(maps) > 1 else {})

    def new_batch(self, values: Floats) -> tuple[Floats, Floats]:
        return np.ones_like(self.center_), self.center_ - values.mean(axis=0)
