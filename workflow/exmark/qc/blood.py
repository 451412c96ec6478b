"""Scores for the RNA that burst red cells and leftover platelets add to plasma."""

import numpy as np
import pandas as pd

from exmark.cohort.cohort import Cohort
from exmark.cohort.tables.features import mirna_names

# DraculR's signature: Smith et al. 2022.
RED_CELL_MIRNAS = frozenset(
    f"mir-{name}"
    for name in (
        *("106b-3p", "140-3p", "142-5p", "532-5p", "17-5p", "19b-3p", "30c-5p", "324-5p", "192-5p", "660-5p"),
        *("186-5p", "425-5p", "25-3p", "363-3p", "183-5p", "451a", "182-5p", "191-5p", "194-5p", "20b-5p"),
    )
)
PLATELET_MIRNAS = frozenset({"mir-223-3p", "mir-199a-3p", "mir-151a-5p", "mir-148b-3p"})
EXPRESSED_CPM = 40
LEAST_CPM = 2  # a geometric mean of logarithms needs them positive
EXPRESSED_SHARE = 0.25  # in place of DraculR's smallest group, which would need labels
FEWEST_RED_CELL, FEWEST_PLATELET, FEWEST_OTHERS, FEWEST_READS = 5, 2, 10, 100


def blood_scores(cohort: Cohort) -> pd.DataFrame:
    """`haemolysis` and `platelet` in log2 units; NaN where too few of the miRNAs were measured."""
    scores = pd.DataFrame(np.nan, index=cohort.counts.index, columns=["haemolysis", "platelet"])
    counts = _mirna_counts(cohort)
    counts = counts[counts.sum(axis=1) >= FEWEST_READS]
    cpm = counts.div(counts.sum(axis=1), axis=0) * 1e6
    cpm = cpm.loc[:, (cpm > EXPRESSED_CPM).mean() >= EXPRESSED_SHARE]
    # An unseen miRNA counts as half a read, or it would drag a shallow library's score about.
    floor = np.maximum(0.5e6 / counts.sum(axis=1), LEAST_CPM)
    logs = cpm.clip(lower=floor, axis=0).apply(np.log2)
    red, platelet = logs.columns.isin(RED_CELL_MIRNAS), logs.columns.isin(PLATELET_MIRNAS)
    if (~red & ~platelet).sum() < FEWEST_OTHERS:
        return scores
    if red.sum() >= FEWEST_RED_CELL:
        scores["haemolysis"] = _geometric_mean(logs.loc[:, red]) - _geometric_mean(logs.loc[:, ~red])
    if platelet.sum() >= FEWEST_PLATELET:
        change = logs - logs.median()
        # Only miRNAs that were seen set the baseline, or shallow libraries would all score high.
        baseline = change.where(cpm > 0).loc[:, ~red & ~platelet].median(axis=1)
        scores["platelet"] = change.loc[:, platelet].mean(axis=1) - baseline
    return scores


def _geometric_mean(logs: pd.DataFrame) -> "pd.Series[float]":
    return logs.apply(np.log).mean(axis=1).map(np.exp)


def _mirna_counts(cohort: Cohort) -> pd.DataFrame:
    """Counts by miRNA: isomiRs are added up, and a merged feature goes by its signature member."""
    mirnas = cohort.features[cohort.features["class"] == "miRNA"]
    keys = []
    for feature, known in zip(mirnas.index, mirnas.to_dict("records"), strict=True):
        names = mirna_names(f"{known['gene']} {feature} {known.get('members', '')}")
        signature = [name for name in names if name in RED_CELL_MIRNAS or name in PLATELET_MIRNAS]
        keys.append((signature or [known["gene"] or feature])[0])
    return cohort.counts[mirnas.index].T.groupby(np.array(keys, dtype=object)).sum().T
