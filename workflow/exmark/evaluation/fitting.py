"""The jobs that do the fitting: each takes a chunk of folds, left-out batches or permutations."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from exmark.cohort.cohort import Cohort
from exmark.cohort.tables.settings import SheetColumns
from exmark.cohort.tables.writing import write_json
from exmark.evaluation.chunks import numbers_in
from exmark.evaluation.design import Design
from exmark.evaluation.nested import Experiment, save_folds
from exmark.evaluation.pipeline import Recipe
from exmark.evaluation.related import RelatedStudy, earlier_study
from exmark.evaluation.study import Study
from exmark.preprocessing.settings import PreprocessingSettings
from exmark.selection.settings import SelectionSettings

logger = logging.getLogger(__name__)


def experiment_of(design: Design, cohort: Cohort, shared: list[Path], settings: Mapping[str, Any]) -> Experiment:
    """`shared` are the design files of the contrasts to learn from."""
    preprocessing = PreprocessingSettings(**settings["preprocessing"])
    recipe = Recipe(preprocessing, SelectionSettings(**settings["selection"]), settings["seed"])
    # A contrast whose classes are its batches could only teach batch effects.
    studies = [Study.of(other, cohort) for other in map(Design.load, shared) if not other.batch_is_class]
    for source in recipe.selection.prior.cohorts:
        studies.append(
            earlier_study(source, SheetColumns(**settings["columns"]), normalized=preprocessing.already_normalized)
        )
    return Experiment(Study.of(design, cohort), recipe, [RelatedStudy(study, recipe) for study in studies])


def fit_chunk(work: str, chunk: str, inputs: Any, settings: Mapping[str, Any], path: Path) -> None:
    """`work` is `folds`, `batches` or `permutations`. A contrast that QC left unfit gives an empty result."""
    design, folds = Design.load(inputs.design), settings["folds"]
    if not design.can_be_fitted(folds):
        write_json(path, [])
        return
    experiment = experiment_of(design, Cohort.load(inputs.cohort), inputs.shared, settings)
    numbers = _with_progress(numbers_in(chunk), work)
    if work == "folds":
        save_folds(path, [experiment.outer_fold(index, folds) for index in numbers])
    elif work == "batches":
        batches = design.mixed_batches()
        save_folds(path, filter(None, (experiment.batch_fold(index, batches) for index in numbers)))
    else:
        write_json(path, [experiment.shuffled(index).nested_pairs(folds, settings["repeats"]).auc for index in numbers])


def _with_progress(numbers: range, work: str) -> Iterator[int]:
    for done, number in enumerate(numbers, 1):
        yield number
        logger.info("%d of this job's %d %s done", done, len(numbers), work)
