"""List every problem with a config, its sample sheet and its input files. The workflow runs the same checks."""

import argparse
from pathlib import Path

from exmark.cohort.tables.sheet import read_sheet
from exmark.config.loading import parse_config, read_config_file
from exmark.runner.checks import check_everything


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", nargs="?", type=Path, default=Path("config.yaml"), help="default: config.yaml")
    parser.add_argument("--configfile", type=Path, help="the same, spelt as for `exmark run`")


def run(args: argparse.Namespace) -> None:
    config = parse_config(read_config_file(args.configfile or args.config))
    sheet = read_sheet(config.samples, config.columns)
    check_everything(config, sheet)
    print(f"No problems found in {len(sheet.samples)} samples and {len(config.contrasts)} contrasts.")
