"""Whether the selectors can do what the config asks of them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from exmark.cohort.cohort import Cohort
from exmark.cohort.matching import features_named
from exmark.options import check_options
from exmark.selection.settings import DEFAULT_CLASSIFIER, SelectionSettings

if TYPE_CHECKING:
    from exmark.config.schema import Config


def problems(config: "Config", cohort: Cohort) -> Iterator[str]:
    settings, usual = config.selection, SelectionSettings()
    borrows = any(contrast.share_with for contrast in config.contrasts.values())
    if borrows or any(getattr(settings, key) != getattr(usual, key) for key in ("selectors", "classifier", "prior")):
        yield from _method_problems(config, borrows)
    if not config.reference and len(cohort.features):
        features_named(settings.prior.markers, cohort.features.index, "known marker")


def _method_problems(config: "Config", borrows: bool) -> Iterator[str]:
    # These import scikit-learn, which a check of the default settings need not wait for.
    from exmark.selection.robust import named_rankers, unsuited

    settings, classifier = config.selection, config.selection.classifier
    rankers = named_rankers([method.model_dump() for method in settings.selectors])
    refitted = {} if classifier.method == DEFAULT_CLASSIFIER else named_rankers(classifier.model_dump())
    for key, methods in (("selectors", rankers), ("classifier", refitted)):
        for name, ranker in methods.items():
            try:
                check_options(ranker)
            except ValueError as error:
                yield f"selection.{key}, {name}: {error}"
    for title, contrast in config.contrasts.items():
        for name, ranker in rankers.items():
            if reason := unsuited(name, ranker, contrast.kind if contrast.pools else "continuous"):
                yield f"Contrast {title!r}: {reason}"
        if refitted and not contrast.pools:
            yield f"Contrast {title!r} predicts a number or a time, which needs 'classifier: {DEFAULT_CLASSIFIER}'."
    if settings.prior.markers and not any("prior" in ranker.get_params() for ranker in rankers.values()):
        yield "No selector would use selection.prior.markers; add 'arom' to selection.selectors."
    if (borrows or settings.prior.cohorts) and not any(ranker.uses_related for ranker in rankers.values()):
        key = "share_with" if borrows else "selection.prior.cohorts"
        yield f"No selector would use {key}; add 'spike_slab' or 'arom' to selection.selectors."
