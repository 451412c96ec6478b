"""Rerun the experiments published with the selector families: python -m benchmarks.reproductions [EXPERIMENT ...]"""

import argparse

from threadpoolctl import threadpool_limits

from benchmarks.reproductions import enumeration, four_tasks, interaction, prostate, wine_and_lung, wisconsin

EXPERIMENTS = {
    module.__name__.rpartition(".")[2]: module
    for module in (prostate, wisconsin, enumeration, four_tasks, wine_and_lung, interaction)
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("experiments", nargs="*", help=f"any of {', '.join(EXPERIMENTS)} (default: all)")
names = parser.parse_args().experiments or list(EXPERIMENTS)
if unknown := set(names) - set(EXPERIMENTS):
    parser.error(f"no experiment named {', '.join(sorted(unknown))}")
with threadpool_limits(1):
    for name in names:
        print(f"\n## {EXPERIMENTS[name].__doc__}")
        EXPERIMENTS[name].main()
