"""Time every stage, kit and method through each interface, on freshly seeded inputs, and rank the gaps."""

import argparse
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.everything import calls, questions, workflows
from benchmarks.everything.sizes import SIZES, Costs, growth, print_costs
from benchmarks.measure import ROOT, print_table

PARTS = (
    "start-up",
    "real",
    "widest",
    "ten-cohorts",
    "reads",
    "matrix",
    "questions",
    "workflow-methods",
    "kits",
    "methods",
    "peers",
)
PEERS = ("reads_to_matrices", "selection_speed", "preprocessing_speed", "selector_speed")
NOTICEABLE_SECONDS = 0.5


def print_gaps(measured: dict[str, Costs]) -> None:
    ranked = sorted(
        ((growth(costs), costs["large"].seconds, name) for name, costs in measured.items() if growth(costs)),
        reverse=True,
    )
    rows = [[name, seconds, factor] for factor, seconds, name in ranked if seconds > NOTICEABLE_SECONDS]
    print_table(["Steepest growth (10 is linear)", "large, s", "Growth"], rows[:10])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: a fresh one")
    args = parser.parse_args()
    sizes, seed, measured = args.sizes, args.seed, {}
    print(f"Seed {seed}", *(f"{name}: {SIZES[name]}" for name in sizes), sep="\n")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if "start-up" in args.parts:
            workflows.start_up(scratch)
        if "real" in args.parts:
            workflows.real_cohort(scratch)
        if "widest" in args.parts:
            workflows.widest_cohort(scratch, seed)
        if "ten-cohorts" in args.parts:
            questions.ten_cohorts(scratch, seed)
        # Commands come first: a child process starts with this one's peak memory.
        parts = {
            "reads": lambda: print_costs("From reads", sizes, workflows.from_reads(scratch, sizes, seed)),
            "matrix": lambda: print_costs("From a matrix", sizes, workflows.from_matrix(scratch, sizes, seed)),
            "questions": lambda: print_costs("Other questions", sizes, questions.questions(scratch, sizes, seed)),
            "workflow-methods": lambda: print_costs(
                "Through Snakemake", sizes[:1], workflows.methods_through_snakemake(scratch, sizes[0], seed)
            ),
            "kits": lambda: print_costs("Trimming with `auto`", sizes, calls.kits(scratch, sizes, seed)),
            "methods": lambda: print_costs("From Python", sizes, calls.methods(sizes, seed)),
        }
        for name, part in parts.items():
            if name in args.parts:
                measured |= part()
    print_gaps(measured)
    for module in PEERS if "peers" in args.parts else ():
        subprocess.run([sys.executable, "-m", f"benchmarks.{module}"], cwd=ROOT, check=True)


if __name__ == "__main__":
    main()
