"""Paths that a run could not use, or would destroy."""

import os
from collections.abc import Iterator
from pathlib import Path

from exmark.cohort.tables.sheet import Sheet
from exmark.config.cohort import given_files
from exmark.config.schema import Config
from exmark.runner.output_folder import OutputFolder
from exmark.runner.owner import cohort_of, owner_of


def _paths_in(value: object) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _paths_in(part)


def input_files(config: Config) -> list[Path]:
    """Every existing file that the config names."""
    named = [*_paths_in(config.model_dump()), *given_files(config)]
    return [path for path in dict.fromkeys(named) if path.is_file()]


def problems(config: Config, sheet: Sheet) -> Iterator[str]:
    for path in [*_paths_in(config.model_dump()), *(file for sample in sheet.samples for file in sample.files)]:
        if "{" in str(path) or "}" in str(path):
            yield f"The path {path} holds a curly bracket, which Snakemake reads as a wildcard; rename it."
    folder = next(path for path in (config.output.absolute(), *config.output.absolute().parents) if path.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        yield f"Results cannot be written to {config.output}: {folder} is not a folder that you may write to."
        return
    earlier, owner, cohort = OutputFolder(config.output), owner_of(config.output), cohort_of(config, sheet)
    if earlier.records and owner and not owner.is_same_as(cohort):
        held = "the results of another cohort"
        if owner.predicts != cohort.predicts:
            held = "a prediction" if owner.predicts else "the results of a search for markers"
        yield f"{config.output} holds {held}, which this run would replace; choose another 'output'."
        return
    for path in earlier.wrote(input_files(config)):
        yield f"{path} is an earlier result in {config.output}, which this run would replace; choose another 'output'."
