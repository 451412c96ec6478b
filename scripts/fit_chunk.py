import pickle

from exmark.runner.running import job
from exmark.evaluation.nested import Experiment
from exmark.evaluation.work import numbers_in

with job(snakemake) as task:
    settings, names = task.settings, task.wildcards
    experiment = Experiment.load(task.input.cohort, names.contrast, settings["contrasts"], settings["discovery"])
    fits = {(names.work, number): experiment.run(names.work, number) for number in numbers_in(names.chunk)}
    task.output["fits"].write_bytes(pickle.dumps(fits))
