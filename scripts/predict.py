from exmark.runner.running import job
from exmark.cohort.cohort import Cohort
from exmark.config.schema import PredictSettings
from exmark.errors import UserError
from exmark.model.locked import LockedModel
from exmark.prediction import predict, write_prediction

with job(snakemake) as task:
    settings = PredictSettings(**task.settings["predict"])
    scores = predict(LockedModel.load(settings.model), Cohort.load(task.input.cohort), settings)
    if scores.refusal:
        raise UserError(scores.refusal)
    write_prediction(task.folder("prediction") / "scores.tsv", scores)
