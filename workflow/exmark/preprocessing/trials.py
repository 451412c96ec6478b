"""Trying pairs of normaliser and batch remover on one set of samples, at a cost that is bounded at any size."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exmark.errors import UserError
from exmark.methods import BATCH_REMOVERS, NORMALIZERS, method_class
from exmark.preprocessing.base import Floats, Indices
from exmark.preprocessing.batch import class_share_in_batch, is_continuous, share_explained
from exmark.preprocessing.configured import configured, log_step
from exmark.preprocessing.design import NOTABLE_SHARE
from exmark.preprocessing.scores import batch_mixing, class_separation, rle_spread
from exmark.preprocessing.settings import AUTO, PreprocessingSettings
from exmark.section import Method

MOST_FEATURES = 2000
MOST_SAMPLES = 300
FEWEST_PER_BATCH = 20


@dataclass(frozen=True)
class Trial:
    normalization: str
    batch_removal: str
    uca: float = np.nan
    mknn: float = np.nan
    rle_spread: float = np.nan
    batch_variance: float = np.nan
    note: str = ""

    @property
    def score(self) -> float:
        """The mean of UCA and mKNN, or whichever exists. Mixing beyond chance earns nothing."""
        known = [min(value, 1.0) for value in (self.uca, self.mknn) if not np.isnan(value)]
        return sum(known) / len(known) if known else np.nan


@dataclass(frozen=True)
class Trials:
    """Filtered counts, samples by features, with what the methods may learn from."""

    counts: pd.DataFrame
    y: NDArray[Any]
    batch: NDArray[np.str_]
    design: Floats
    settings: PreprocessingSettings
    feature_classes: Mapping[str, str]
    seed: int

    def candidates(self) -> tuple[list[Method], list[Method]]:
        """The configured methods, or for `auto` those it may choose from."""
        normalizers, removers = [self.settings.normalization], [self.settings.batch_removal]
        if normalizers[0].method == AUTO:
            normalizers = [
                Method(method=name)
                for name in NORMALIZERS
                if name != "none" and not method_class(NORMALIZERS, name).slow
            ]
        if removers[0].method == AUTO:
            # Where class follows batch, leaving the batches in would look like good class separation.
            confounded = class_share_in_batch(self.y, self.batch) >= NOTABLE_SHARE
            removers = [
                Method(method=name)
                for name in BATCH_REMOVERS
                if not confounded or method_class(BATCH_REMOVERS, name).uses_batch
            ]
        return normalizers, removers

    def best(self, trials: Sequence[Trial]) -> tuple[Method, Method]:
        """The candidates with the highest score; of equals, the first tried."""
        normalizers, removers = ({method.method: method for method in methods} for methods in self.candidates())
        allowed = [trial for trial in trials if trial.normalization in normalizers and trial.batch_removal in removers]
        best = max(allowed, key=lambda trial: (not trial.note, round(np.nan_to_num(trial.score), 6)))
        return normalizers[best.normalization], removers[best.batch_removal]

    def run(self, normalizers: Sequence[Method], removers: Sequence[Method]) -> Iterator[Trial]:
        """A pair that cannot run here gives a trial with the reason."""
        rows, columns = self._scored_rows(), self.scored_columns()
        for normalizer in normalizers:
            try:
                logs = self.logs(normalizer, rows, columns)
            except UserError as error:
                yield from (Trial(normalizer.method, remover.method, note=str(error)) for remover in removers)
                continue
            for remover in removers:
                try:
                    yield Trial(
                        normalizer.method, remover.method, *self._scores(self.corrected(logs, remover, rows), rows)
                    )
                except UserError as error:
                    yield Trial(normalizer.method, remover.method, note=str(error))

    def logs(self, method: Method, rows: Indices, columns: Indices) -> pd.DataFrame:
        """Log values of some features, normalised by all of them."""
        normalizer = configured(NORMALIZERS, method, self.feature_classes)
        counts = self.counts if len(rows) == len(self.counts) else self.counts.iloc[rows]
        if normalizer.slow and len(columns) < counts.shape[1]:
            # One more column holds all the other reads, so that depths stay true.
            whole = counts.to_numpy()
            others = np.maximum(whole.sum(axis=1) - whole[:, columns].sum(axis=1), 0)
            values = normalizer.fit_transform(np.column_stack([whole[:, columns], others]))[:, :-1]
        else:
            values = normalizer.fit_transform(counts).to_numpy()[:, columns]
        values = log_step(self.settings).fit_transform(values)
        return pd.DataFrame(values, columns=counts.columns[columns], copy=False)

    def corrected(self, logs: pd.DataFrame, method: Method, rows: Indices) -> Floats:
        remover = configured(BATCH_REMOVERS, method, self.feature_classes)
        return remover.fit_transform(logs, self.y[rows], self.batch[rows], self.design[rows]).to_numpy()

    def scored_columns(self) -> Indices:
        """Features spread evenly over the range of abundance, and any named controls."""
        by_abundance = np.argsort(self.counts.to_numpy().sum(axis=0), kind="stable")
        spread = by_abundance[np.linspace(0, len(by_abundance) - 1, MOST_FEATURES).astype(np.intp)]
        if (remover := self.settings.batch_removal).method == AUTO:
            return np.unique(spread)
        controls = configured(BATCH_REMOVERS, remover, self.feature_classes).control_features
        return np.union1d(spread, np.flatnonzero(self.counts.columns.isin(controls)))

    def _scored_rows(self) -> Indices:
        """A random draw that thins large batches, and drops whole batches before it makes any too small to correct."""
        rng, (names, codes) = np.random.default_rng(self.seed), np.unique(self.batch, return_inverse=True)
        kept = min(1, MOST_SAMPLES / len(codes))
        members = [rng.permutation(np.flatnonzero(codes == code)) for code in rng.permutation(len(names))]
        drawn = np.concatenate([rows[: max(FEWEST_PER_BATCH, round(len(rows) * kept))] for rows in members])
        return np.sort(drawn[:MOST_SAMPLES])

    def _scores(self, values: Floats, rows: Indices) -> tuple[float, float, float, float]:
        y, batch = self.y[rows], self.batch[rows]
        return (
            class_separation(values, y > np.median(y) if is_continuous(y) else y, self.seed),
            batch_mixing(values, batch),
            rle_spread(values),
            share_explained(values, batch) if len(set(batch)) > 1 else np.nan,
        )
