"""Run the workflow. Other flags and targets pass to Snakemake, as in `exmark run matrices --cores 4`."""

import argparse
import os
import sys
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[2]
# A wheel bundles the workflow's files inside the package; a checkout keeps them above it.
WORKFLOW_FOLDER = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent.parent
PROFILES = WORKFLOW_FOLDER / "workflow" / "profiles"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--configfile",
        action="append",
        help="default: config.yaml if it is here, else config/config.yaml, which starts as the simulated example",
    )
    parser.add_argument("--profile", help="a Snakemake profile's folder, or a shipped one: local, slurm, generic")


def run(args: argparse.Namespace) -> None:
    command = [sys.executable, "-m", "snakemake"]
    if args.profile:
        shipped = PROFILES / args.profile
        command += ["--profile", str(shipped) if shipped.is_dir() and not Path(args.profile).exists() else args.profile]
    if args.configfile or Path("config.yaml").exists():
        command += ["--configfile", *(args.configfile or ["config.yaml"])]
    # An option of one value comes last, so that a target after it is not taken for another config file.
    os.execv(sys.executable, [*command, "--snakefile", str(WORKFLOW_FOLDER / "Snakefile"), *args.snakemake])
