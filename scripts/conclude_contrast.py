import json
from pathlib import Path

from exmark.runner.running import job
from exmark.evaluation.design import Design
from exmark.evaluation.results import conclude_from_files
from exmark.evaluation.settings import Contrast
from exmark.model.locking import lock_model

with job(snakemake) as task:
    result = conclude_from_files(task.wildcards.contrast, task.input, task.settings)
    result.write(task.output)
    lock_model(
        task.output["model"],
        result.pipeline,
        training_counts=result.training_counts,
        subjects=[member.subject for member in Design.load(task.input.design).members],
        name=task.wildcards.contrast,
        contrast=Contrast(**task.settings["contrast"]),
        threshold=result.threshold,
        features=result.features,
        matrix=task.settings["matrix"],
        feature_definition=json.loads(Path(task.input.definition).read_bytes()) if task.input.definition else None,
        performance=result.performance,
    )
