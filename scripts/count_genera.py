import json
from pathlib import Path

from exmark.runner.running import job
from exmark.assays.microbes.matrix import Definition, count_genera
from exmark.assays.microbes.settings import MicrobeSettings

with job(snakemake) as task:
    samples = task.settings["samples"]
    count_genera(
        task.output,
        dict(zip(samples, map(Path, task.input.leftovers), strict=True)),
        [task.settings["batches"][sample] for sample in samples],
        MicrobeSettings(**task.settings["microbes"]),
        json.loads(Path(task.input.host).read_bytes()),
        Definition.load(Path(task.input.frozen[0])) if task.input.frozen else None,
        task.threads,
    )
