# The checked config and sheet, and the names that every rule file uses.

from pathlib import Path

from snakemake.logging import logger
from snakemake.settings.types import DeploymentMethod
from snakemake.utils import min_version

from exmark.runner.checks import check_everything
from exmark.config.loading import parse_config
from exmark.runner.planning import (
    Plan,
    any_of,
    default_config,
    library_key,
    memory,
    minutes,
    user_errors_end_the_run,
)
from exmark.runner.supervisor import Supervisor
from exmark.runner.terminal import Narrator
from exmark.config.cohort import whole_sheet

min_version("9.27")

WORKFLOW_FOLDER = Path(str(workflow.current_basedir)).parent
WITH_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
# Those of a workflow that imports this one.
EARLIER_RULES = list(workflow.rules)

# Snakemake merges a user's config into this one, so it is loaded only when there is none.
if not workflow.overwrite_configfiles and not {"samples", "cohorts"} & set(config):

    configfile: default_config(WORKFLOW_FOLDER)


with user_errors_end_the_run():
    CONFIG = parse_config(config, map(Path, workflow.configfiles))
    SHEET = whole_sheet(CONFIG)
    if workflow.is_main_process:
        check_everything(CONFIG, SHEET, with_conda=WITH_CONDA)
    IS_EXAMPLE = CONFIG.is_example
    REFERENCE_FILES = {}
    if CONFIG.reference and CONFIG.assay == "small_rna" and not IS_EXAMPLE:
        from exmark.assays.small_rna.reference.folder import class_files

        REFERENCE_FILES = class_files(CONFIG.reference)

LIBRARIES = {library_key(sample.name): sample for sample in SHEET.samples}
CONTRASTS = list(CONFIG.contrasts)
PLAN = Plan(CONFIG, WORKFLOW_FOLDER)
out, job_settings = PLAN.out, PLAN.job_settings
# What describes the features that are analysed, and what a locked model keeps of how they were counted.
FEATURE_TABLE, MODEL_DEFINITION = out("matrices/features.tsv"), out("work/feature_definition.json")
# Each stage adds its final outputs.
MATRICES, RESULTS = [], []


wildcard_constraints:
    library="[A-Za-z0-9_]*-[0-9a-f]{8}",
    contrast=any_of(CONTRASTS),


def keep_records():
    """Call once all stages are included. Each `use rule` of an importing workflow comes here again."""
    supervisors = (one for one in logger.handlers if isinstance(one, Supervisor) and one.output == CONFIG.output)
    if not (supervisor := next(supervisors, None)):
        supervisor = Supervisor(workflow, CONFIG, SHEET, with_conda=WITH_CONDA)
        logger.addHandler(supervisor)
        logger.addHandler(Narrator(CONFIG, supervisor))
    own_rules = [one for one in workflow.rules if not any(one is other for other in EARLIER_RULES)]
    supervisor.adopt(own_rules, [*map(str, MATRICES + RESULTS)], ancient)
