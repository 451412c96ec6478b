from exmark.runner.running import job
from exmark.cohort.cohort import Cohort
from exmark.config.schema import Config
from exmark.errors import UserError
from exmark.model.locked import LockedModel
from exmark.prediction import predict, write_prediction

with job(snakemake) as task:
    config = Config(**task.settings["config"])
    scores = predict(LockedModel.load(config.predict.model), Cohort.load(task.input.cohort), config)
    if scores.refusal:
        raise UserError(scores.refusal)
    write_prediction(task.folder("prediction") / "scores.tsv", scores.in_order_of(task.settings["samples"]))
