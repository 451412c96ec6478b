import json
import pickle
from pathlib import Path

from exmark.runner.running import job
from exmark.discovery import conclude
from exmark.evaluation.nested import Experiment
from exmark.markers.files import contrast_files

with job(snakemake) as task:
    settings, files = task.settings, task.input
    experiment = Experiment.load(files.cohort, task.wildcards.contrast, settings["contrasts"], settings["discovery"])
    chunks = (pickle.loads(Path(path).read_bytes()) for path in files.fits)
    result = conclude(experiment, {key: fit for chunk in chunks for key, fit in chunk.items()})
    definition = json.loads(Path(files.definition).read_bytes()) if files.definition else None
    paths = dict(zip(contrast_files(experiment.settings.panels), task.output.values(), strict=True))
    result.write(paths, matrix=settings["matrix"], feature_definition=definition)
