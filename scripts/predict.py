from pathlib import Path

from exmark.runner.running import job
from exmark.cohort.cohort import Cohort
from exmark.cohort.tables.results import read_result
from exmark.cohort.tables.sheet import Sample
from exmark.model.locked import LockedModel
from exmark.runner.prediction import failed_library_notes, write_prediction

with job(snakemake) as task:
    write_prediction(
        task.folder("prediction") / "scores.tsv",
        LockedModel.load(Path(task.input.model)),
        Cohort.load(task.input.cohort).counts,
        [Sample(**sample) for sample in task.settings["samples"]],
        batch_rule=task.settings["predict"]["batches"],
        absent_is_zero=task.settings["predict"]["absent_is_zero"],
        qc_notes=failed_library_notes(read_result(task.input.qc)),
    )
