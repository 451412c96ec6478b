"""Whether something other than biology could explain a panel's AUC."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exmark.cohort.tables.columns import Column
from exmark.evaluation.association import association, is_numeric
from exmark.evaluation.concordance import Estimate, Pairs
from exmark.evaluation.design import QC_SCORES, Design
from exmark.evaluation.study import Study

ASSOCIATED_BELOW = 0.01
KEPT_MARGIN = 2 / 3  # of the AUC's margin over 0.5
LOWER_CONFIDENCE = 0.8
PROXY_SHARE = 0.75  # of the panel's markers
# A marker is flagged when a variable explains about a sixth of its variation within classes, and chance could not.
FLAG_STRENGTH, FLAG_P_VALUE = 0.4, 0.001


@dataclass(frozen=True)
class Variable:
    """A possible confounder, with a value for each member of a design: float for a number, else a category."""

    name: str
    kind: Literal["technical", "covariate"]
    values: NDArray[Any]

    def matched(self, pairs: Pairs) -> Pairs:
        return pairs.close(self.values) if is_numeric(self.values) else pairs.same(self.values)


@dataclass(frozen=True)
class Finding:
    name: str
    kind: str
    strength: float
    p_value: float
    associated: bool
    auc_alone: float
    matched: Estimate | None
    explains_signal: bool


def variables_of(design: Design, covariates: Mapping[str, Mapping[str, Any]]) -> list[Variable]:
    """Batch, kit, the QC scores and the named covariates (column, then sample), as far as they vary."""
    members = design.members
    technical: dict[str, Column] = {
        "batch": [member.batch for member in members],
        "kit": [member.kit for member in members],
        **{name: [member.scores.get(name) for member in members] for name in QC_SCORES},
    }
    variables = [Variable(name, "technical", _as_array(cells, name == "depth")) for name, cells in technical.items()]
    variables += [
        Variable(name, "covariate", _as_array([by_sample[member.name] for member in members], False))
        for name, by_sample in covariates.items()
    ]
    return [variable for variable in variables if len(set(variable.values[variable.values == variable.values])) > 1]


def marker_flags(markers: pd.DataFrame, variables: Sequence[Variable], study: Study) -> dict[str, list[str]]:
    """The variables that each marker tracks within classes; across them, it follows whatever the class follows."""
    rows = independent_rows(study)

    def tracks(marker: str, variable: Variable) -> bool:
        link = association(markers[marker].to_numpy()[rows], variable.values[rows], study.y[rows])
        return link.strength >= FLAG_STRENGTH and link.p_value < FLAG_P_VALUE

    return {marker: [one.name for one in variables if tracks(marker, one)] for marker in markers.columns}


def examine(variable: Variable, study: Study, pairs: Pairs, alone: Pairs, flags: Mapping[str, list[str]]) -> Finding:
    """`pairs` are scored by the panel, and `alone` by the variable; both are empty if nothing was fitted."""
    rows = independent_rows(study)
    link = association(variable.values[rows], study.y[rows])
    associated, matched = link.p_value < ASSOCIATED_BELOW, variable.matched(pairs)
    loses_little = keeps_margin(matched.auc, pairs.auc)
    # Matched pairs are few, so less confidence will do for a panel that does what a mere proxy could not.
    outlives = above_chance(matched, LOWER_CONFIDENCE if loses_little and pairs.auc > alone.auc else 0.95)
    # A panel may measure haemolysis better than its score does, and then matching on the score leaves some behind.
    tracking = sum(variable.name in names for names in flags.values())
    proxy = variable.kind == "technical" and tracking > PROXY_SHARE * len(flags) and not loses_little
    explains = associated and above_chance(pairs) and (proxy or not outlives)
    return Finding(
        variable.name, variable.kind, link.strength, link.p_value, associated, alone.auc, matched.estimate(), explains
    )


def keeps_margin(matched_auc: float, auc: float) -> bool:
    return matched_auc - 0.5 >= KEPT_MARGIN * (auc - 0.5)


def independent_rows(study: Study) -> NDArray[np.intp]:
    """One sample for each subject and label, because replicates would overstate any test."""
    subjects = np.unique(study.subjects, return_inverse=True)[1]
    return np.sort(np.unique(np.column_stack([subjects, study.y]), axis=0, return_index=True)[1])


def above_chance(pairs: Pairs, level: float = 0.95) -> bool:
    estimate = pairs.estimate(level=level)
    return estimate is not None and estimate.interval[0] > 0.5


def _as_array(cells: Column, logarithmic: bool) -> NDArray[Any]:
    if any(isinstance(cell, str) for cell in cells):
        return np.array(cells, str)
    numbers = np.array(cells, float)
    return np.log1p(np.maximum(numbers, 0)) if logarithmic else numbers
