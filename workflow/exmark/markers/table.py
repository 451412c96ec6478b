"""The tables that describe the final panel. Their effects are measured on the samples that chose it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from exmark.evaluation.concordance import Floats, Pairs, Scored
from exmark.evaluation.design import Design
from exmark.evaluation.nested import Fold
from exmark.evaluation.pipeline import Fitted
from exmark.evaluation.study import Study
from exmark.markers.qpcr import relative_levels

EFFECT_COLUMNS = ("direction", "log2_fold_change", "auc", "detection_rate")
FEATURE_COLUMNS = ("class", "gene", "sequence")
BIOMARKER_COLUMNS = (
    *("feature", "frequency", "supported", *EFFECT_COLUMNS, "mean_cpm", "fold_frequency", "stand_ins", "flags"),
    *FEATURE_COLUMNS,
)
FREQUENCY_COLUMNS = ("feature", "frequency", "in_panel")
QPCR_COLUMNS = (
    *("feature", "role", "supported", "gene", "class", "sequence", "length", "median_cpm", "detection_rate", "loci"),
    *("unique", "direction", "stand_ins", "reference_sd"),
)


@dataclass(frozen=True)
class Markers:
    design: Design
    study: Study
    fitted: Fitted
    features: pd.DataFrame
    linear: bool  # whether the cohort's values are on the scale of reads, and not logarithms already

    @cached_property
    def values(self) -> pd.DataFrame:
        """The markers' normalised, batch-corrected log2 values."""
        return self.fitted.transform(self.study.counts, self.study.batches, before="scale")[self.fitted.panel]

    def frequencies(self) -> pd.DataFrame:
        """Every feature that was ever picked, the panel first."""
        selector, features = self.fitted.selector, self.fitted.scaled.columns
        table = pd.DataFrame(
            {
                "frequency": selector.frequency_,
                "in_panel": np.where(selector.get_support(), "yes", "no"),
                **{f"frequency_{name}": shares for name, shares in selector.selector_frequency_.items()},
                **selector.annotations_,
            },
            index=features.rename("feature"),
        )
        others = table[(table["frequency"] > 0) & (table["in_panel"] == "no")]
        return pd.concat([table.iloc[selector.panel_], others.sort_values("frequency", ascending=False, kind="stable")])

    def biomarkers(self, folds: Sequence[Fold], flags: Mapping[str, list[str]], supported: bool) -> pd.DataFrame:
        panel, selector = self.fitted.panel, self.fitted.selector
        votes = self.frequencies().drop(columns="in_panel").loc[panel]
        in_folds = Counter(marker for fold in folds for marker in fold.panel)
        cpm = self._cpm(panel)
        rows = [
            {
                "feature": marker,
                "frequency": votes.loc[marker, "frequency"],
                "supported": _yes_or_no(supported),
                **self._effect(self.values[marker].to_numpy()),
                **self._detection(marker),
                "mean_cpm": cpm[marker].mean(),
                "fold_frequency": in_folds[marker] / len(folds),
                **votes.loc[marker].to_dict(),
                "stand_ins": ";".join(self.fitted.scaled.columns[other] for other, _ in selector.stand_ins_[column]),
                "flags": ";".join(flags[marker]),
                **self.features.loc[marker, list(FEATURE_COLUMNS)].to_dict(),
            }
            for marker, column in zip(panel, selector.panel_, strict=True)
        ]
        return pd.DataFrame(rows, columns=None if rows else BIOMARKER_COLUMNS)

    def qpcr(self, biomarkers: pd.DataFrame, references: Sequence[str]) -> pd.DataFrame:
        """What an assay's designer needs, for the markers and then the references."""
        names = [*self.fitted.panel, *references]
        table = self.features.loc[names].rename_axis("feature")
        cpm, loci = self._cpm(names), pd.to_numeric(table["loci"], errors="coerce")
        table = table.assign(
            role=["marker"] * len(self.fitted.panel) + ["reference"] * len(references),
            length=[len(sequence) or "" for sequence in table["sequence"]],
            median_cpm=cpm.median(),
            detection_rate=(self.study.counts[names] != 0).mean(),
            unique=["" if np.isnan(count) else _yes_or_no(count <= 1) for count in loci],
            reference_sd=pd.Series({name: self._spread_against_others(name, references) for name in references}),
        )
        table = table.join(biomarkers.set_index("feature")[["supported", "direction", "stand_ins"]])
        return table.reset_index()[list(QPCR_COLUMNS)]

    def _cpm(self, features: Sequence[str]) -> pd.DataFrame:
        counts = self.study.counts
        return counts[list(features)].div(counts.to_numpy().sum(axis=1) / 1e6 if self.linear else np.nan, axis=0)

    def _spread_against_others(self, reference: str, references: Sequence[str]) -> float:
        others = [name for name in references if name != reference]
        return float(relative_levels(self.study.counts, [reference], others)[reference].std()) if others else np.nan

    def _effect(self, values: Floats) -> dict[str, Any]:
        """The AUC is taken in the marker's own direction."""
        y = self.study.y
        if self.study.continuous:
            change = float(np.polyfit(y / y.std(), values, 1)[0])
            auc = Pairs.within([Scored(np.arange(len(y)), np.sign(change) * values)], y).auc
            return {"direction": "up" if change > 0 else "down", "log2_fold_change": change, "auc": auc}
        means = np.bincount(y, values) / np.bincount(y)
        high, low = means.argmax(), means.argmin()
        direction, change = self.design.labels[high], means[high] - means[low]
        if self.design.kind == "binary":
            direction, change = "up" if high else "down", means[1] - means[0]
        rows = np.isin(y, [high, low])
        auc = roc_auc_score(y[rows] == high, values[rows]) if high != low else 0.5
        return {"direction": direction, "log2_fold_change": change, "auc": auc}

    def _detection(self, marker: str) -> dict[str, float]:
        seen = self.study.counts[marker].to_numpy() != 0
        labels = [] if self.study.continuous else self.design.labels
        by_class = {f"detection_{label}": seen[self.study.y == code].mean() for code, label in enumerate(labels)}
        return {"detection_rate": seen.mean(), **by_class}


def fasta_text(qpcr: pd.DataFrame) -> str:
    """The features whose sequence is known, which takes a run from reads."""
    known = qpcr[qpcr["sequence"] != ""]
    records = zip(known["feature"], known["role"], known["sequence"], strict=True)
    return "".join(f">{'_'.join(feature.split())} {role}\n{sequence}\n" for feature, role, sequence in records)


def _yes_or_no(fact: bool) -> str:
    return "yes" if fact else "no"
