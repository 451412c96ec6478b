"""Each marker's effect in each cohort, and how far the cohorts agree."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, stdtrit

from exmark.cohort.columns import indicators
from exmark.cohort.outcomes.base import Z_95, Floats
from exmark.cohort.outcomes.regression import least_squares
from exmark.cohort.study import Study

EFFECT_COLUMNS = (
    *("feature", "cohort", "role", "subjects", "compared", "log2_fold_change", "standard_error", "low", "high"),
    *("direction", "agrees", "i_squared", "heterogeneity_p"),
)
POOLED = "all"


def marker_effects(study: Study, logs: pd.DataFrame, earlier: Sequence[dict[str, Any]] = ()) -> pd.DataFrame:
    """`logs` is normalised, with batches left in: the effects are taken within them.

    For a number or a time, the effect is for a standard deviation of it. With several classes, it is that of the
    marker's highest class against the rest, or of the class that `earlier` rows compared.
    """
    compared = {row["feature"]: row["compared"] for row in earlier}
    rows = [
        row for marker in logs for row in _effects(study, str(marker), logs[marker].to_numpy(), compared.get(marker))
    ]
    return pd.DataFrame(rows, columns=list(EFFECT_COLUMNS[:9]))


def _effects(study: Study, marker: str, values: Floats, compared: str | None) -> Iterator[tuple[Any, ...]]:
    outcome = study.outcome
    if len(outcome.classes) > 2:
        compared = compared or outcome.effect(values).direction
        x = (outcome.observed == compared).astype(float)
    else:
        compared, x = outcome.labels[-1], outcome.target / (1 if outcome.classes else outcome.target.std())
    samples = study.samples[["cohort", "batch"]].assign(subject=study.subjects, x=x, value=values)
    units = samples.groupby(["cohort", "subject", "x"], as_index=False).agg({"batch": "first", "value": "mean"})
    for cohort, own in units.groupby("cohort"):
        if (own.groupby("batch")["x"].nunique() < 2).all():
            own = own.assign(batch="")
        design = np.column_stack([own["x"], indicators(own["batch"].to_numpy(str))[:, 1:]])
        if own["x"].nunique() > 1 and (freedom := len(own) - design.shape[1] - 1) > 0:
            (effect, *_), (error, *_), _ = least_squares(design, own["value"].to_numpy())
            reach = stdtrit(freedom, 0.975) * error
            yield (
                marker,
                cohort,
                "discovery",
                own["subject"].nunique(),
                compared,
                effect,
                error,
                effect - reach,
                effect + reach,
            )


def pooled_effects(effects: pd.DataFrame) -> pd.DataFrame:
    """With directions and, for several cohorts, a row for their random-effects mean (DerSimonian and Laird 1986)."""
    parts = []
    for marker, own in effects.groupby("feature", sort=False):
        effect, variance = own["log2_fold_change"].to_numpy(), own["standard_error"].to_numpy() ** 2 + 1e-12
        trained = (own["role"] == "discovery").to_numpy()
        expected = np.sign((effect / variance)[trained].sum()) if trained.any() else np.nan
        if (freedom := len(own) - 1) > 0:
            weights = 1 / variance
            q = weights @ (effect - np.average(effect, weights=weights)) ** 2
            between = max(q - freedom, 0) / (weights.sum() - weights @ weights / weights.sum())
            weights = 1 / (variance + between)
            mean, error = np.average(effect, weights=weights), weights.sum() ** -0.5
            pooled = [marker, POOLED, "pooled", own["subjects"].sum(), own["compared"].iloc[0], mean, error]
            own = pd.concat(
                [
                    own,
                    pd.DataFrame(
                        [[*pooled, mean - Z_95 * error, mean + Z_95 * error]], columns=list(EFFECT_COLUMNS[:9])
                    ),
                ]
            )
            own = own.assign(i_squared=max(q - freedom, 0) / max(q, 1e-12), heterogeneity_p=chdtrc(freedom, q))
        signs = np.sign(own["log2_fold_change"])
        agrees = "" if np.isnan(expected) else np.where(signs == expected, "yes", "no")
        parts.append(own.assign(direction=np.where(signs > 0, "up", "down"), agrees=agrees))
    return pd.concat(parts or [effects], ignore_index=True).reindex(columns=list(EFFECT_COLUMNS))
