"""Panels for a left-out cohort, where a known disease is planted in the covariance of real cohorts.

Each row below the default takes one part of the several-cohort design out, to show what that part earns.

python -m benchmarks.cohort_designs [--seeds N] [--first-seed N]
"""

import argparse
import logging
from contextlib import nullcontext
from functools import partial
from itertools import product
from unittest.mock import patch

import numpy as np
from sklearn.metrics import roc_auc_score

import exmark
from benchmarks.measure import print_table
from exmark.model.pipeline import preprocess
from exmark.selection import cohorts as agreement
from exmark.selection import consensus, signature
from exmark.selection.classifier import PanelClassifier
from exmark.selection.methods import distilled
from exmark.selection.robust import RobustSelector
from exmark.selection.solvers.spectrum import Spectrum
from tests.support.several_cohorts import QUICK, real_inputs

BACKGROUNDS = ("Tuberculosis", "Liver cancer", "Pre-eclampsia", "Lupus", "Sepsis")
DISEASES = ("Main axis", "Module", "Five markers")
HANDLING = ("None", "Real", "Own axis", "Own markers")
FEATURES, MOST_SAMPLES, MOST_COHORTS = 2500, 70, 5


def _no_links(_problem, target, spectrum):
    return 0 * spectrum.axes.T @ target


def _ones(problem, *_):
    return np.ones(problem.X.shape[1], np.float32)


def _change(owner, name, value):
    return partial(patch.object, owner, name, value)


# Each design's model, and how it departs from the product.
DESIGNS = {
    "The default": ("distilled", nullcontext),
    "Main axes kept whole": ("distilled", _change(distilled, "without_handling", lambda _, target, __: target)),
    "Main axes removed whole": ("distilled", _change(agreement, "_shared_links", _no_links)),
    "An axis's link need not be clear of chance": ("distilled", _change(agreement, "CLEAR", 0)),
    "A feature's slopes may not differ by chance": ("distilled", _change(agreement, "ALLOWANCE", 0)),
    "One cohort's own markers count in full": ("distilled", _change(distilled, "support", _ones)),
    "No preference for shared variance": ("distilled", _change(Spectrum, "shared_variance", lambda _: np.float32(1))),
    "No preference for spread": ("distilled", _change(distilled, "measurability", _ones)),
    "The shrinkage of 60 samples": ("distilled", _change(distilled, "DOUBT_ACROSS_COHORTS", 1)),
    "`ttest`": ("ttest", nullcontext),
    "`ttest`, with no feature barred": ("ttest", _change(consensus, "local_features", lambda one: _ones(one) == 0)),
    "The signature": ("signature", nullcontext),
    "The signature, as in one cohort": ("signature", _change(signature, "_across_cohorts", signature._in_one_cohort)),
}


def background(disease):
    """Each real cohort's log values, less the mean of each class; which are cases; and the classes' difference."""
    contrast, cohorts = real_inputs(disease)
    experiment = exmark.discover(None, contrast, cohorts=cohorts, **QUICK).experiment
    study, parts = experiment.study, []
    values = preprocess(study, experiment.settings).values.to_numpy()
    for title in np.unique(study.cohorts):
        own, is_case = values[study.cohorts == title], study.outcome.target[study.cohorts == title]
        means = np.array([own[is_case == label].mean(axis=0) for label in (0, 1)])
        parts.append((own - means[is_case], is_case, means[1] - means[0]))
    return parts


def main_axis(z_scores, rng):
    """The samples' scores on one of the four largest axes, with a length of 1."""
    return np.linalg.eigh(z_scores @ z_scores.T)[1][:, -rng.integers(1, 5)]


def planted_effect(disease, z_scores, spread, rng):
    """In standard deviations. Features that vary much are the likelier markers."""
    effect, chances = np.zeros(len(spread)), spread**2 / (spread @ spread)
    if disease == "Main axis":
        return 2 * main_axis(z_scores, rng) @ z_scores / np.linalg.norm(z_scores, axis=0)
    if disease == "Module":
        links = z_scores.T @ z_scores[:, rng.choice(len(spread), p=chances)]
        effect[np.argsort(-links * spread**0.5)[:15]] = 1
    else:
        effect[rng.choice(len(spread), 5, replace=False, p=chances)] = 0.9
    return effect


def handling_effect(handling, z_scores, spread, real_difference, rng):
    """How a cohort's cases differ from its controls for another reason than the disease."""
    if handling == "Real":
        return rng.uniform(0.3, 1) * real_difference
    if handling == "Own axis":
        return rng.uniform(0.5, 2) * spread * (main_axis(z_scores, rng) @ z_scores) / np.sqrt(len(z_scores))
    markers = rng.permutation(len(spread)) < (10 if handling == "Own markers" else 0)
    return rng.uniform(1, 2.5) * spread * markers


def planted(cohorts, disease, handling, rng):
    """Values, shuffled classes and cohorts, with only the features that the first cohort measured.

    Handling has its sign reversed in half of the cohorts. The first cohort is for scoring: it has each of its samples
    as a control and as a case, with handling of either sign, so that its AUC is not left to one draw of classes.
    """
    cohorts = [cohorts[at] for at in rng.permutation(len(cohorts))[:MOST_COHORTS]]
    spreads = np.array([own.std(axis=0) for own, _, _ in cohorts])
    spreads[spreads < 1e-4] = np.nan
    columns = rng.permutation(np.flatnonzero(spreads[0] > 0))[:FEATURES]
    spreads = spreads[:, columns]
    parts = [rng.permutation(own[:, columns])[:MOST_SAMPLES] for own, _, _ in cohorts]
    z_scores = [np.nan_to_num(part / own) for part, own in zip(parts, spreads, strict=True)]
    spread = np.nanmedian(spreads, axis=0)
    effect = spread * planted_effect(disease, np.vstack(z_scores), spread, rng)
    signs, classes = rng.permutation(np.arange(len(parts)) % 2 * 2 - 1), []
    for lab, (part, (_, is_case, difference)) in enumerate(zip(parts, cohorts, strict=True)):
        shift = handling_effect(handling, z_scores[lab], np.nan_to_num(spreads[lab]), difference[columns], rng)
        own_effect = effect * rng.normal(1, 0.25)
        if lab == 0:
            classes.append(np.repeat([0, 1, 1], len(part)))
            values = np.vstack([part, part + own_effect + shift, part + own_effect - shift])
        else:
            classes.append(rng.permutation(is_case)[:MOST_SAMPLES])
            values = part + np.outer(classes[-1], own_effect + signs[lab] * shift)
        parts[lab] = (values - values.mean(axis=0)) * (spreads[lab] > 0)
    return np.vstack(parts), np.concatenate(classes), np.repeat(np.arange(len(parts)), [len(own) for own in classes])


def left_out_aucs(values, is_case, labs, method):
    """Of the model, and the mean of its markers' own, each in the direction that training found."""
    train, model, alone = labs > 0, signature.Signature(), np.nan
    if method != "signature":
        selector = RobustSelector(method, resamples=10).fit(values[train], is_case[train], cohorts=labs[train])
        values, model = selector.transform(values), PanelClassifier()
        oriented = values[~train] * np.sign(is_case[train] @ values[train])
        alone = np.mean([roc_auc_score(is_case[~train], marker) for marker in oriented.T] or [0.5])
    model.fit(values[train], is_case[train], cohorts=labs[train])
    return roc_auc_score(is_case[~train], model.predict_proba(values[~train])[:, 1]), alone


def mean_and_error(losses):
    return None if np.isnan(losses).any() else f"{losses.mean():.3f} ± {losses.std() / np.sqrt(len(losses)):.3f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--first-seed", type=int, default=8000)  # not those that the design was chosen on
    options = parser.parse_args()
    backgrounds, kinds = [background(name) for name in BACKGROUNDS], list(product(DISEASES, HANDLING))
    aucs = np.empty((len(DESIGNS), len(kinds), len(backgrounds), options.seeds, 2))
    for kind, source, seed in np.ndindex(aucs.shape[1:-1]):
        rng = np.random.default_rng([options.first_seed + seed, kind, source])
        study = planted(backgrounds[source], *kinds[kind], rng)
        for row, (method, change) in enumerate(DESIGNS.values()):
            with change():
                aucs[row, kind, source, seed] = left_out_aucs(*study, method)
    losses = (aucs[0] - aucs).reshape(len(DESIGNS), -1, 2)
    rows = (
        [name, *own[..., 0].reshape(len(DISEASES), -1).mean(axis=1), *map(mean_and_error, loss.T)]
        for name, own, loss in zip(DESIGNS, aucs, losses, strict=True)
    )
    print_table(["Design", *DISEASES, "Mean loss", "Loss for a marker alone"], rows)


if __name__ == "__main__":
    logging.disable()
    main()
