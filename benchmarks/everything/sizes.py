"""The three sizes, each ten times the last, and the table that sets them side by side."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from benchmarks.measure import Cost, print_table


@dataclass(frozen=True)
class Size:
    samples: int
    features: int
    reads: int


SIZES = {"small": Size(48, 1900, 200_000), "usual": Size(150, 6000, 2_000_000), "large": Size(475, 19_000, 20_000_000)}
Costs = Mapping[str, Cost]  # by size


def growth(costs: Costs) -> float | None:
    """Ten would be linear."""
    return costs["large"].seconds / costs["usual"].seconds if {"usual", "large"} <= costs.keys() else None


def print_costs(title: str, sizes: Sequence[str], rows: Iterable[tuple[str, Costs]]) -> dict[str, Costs]:
    seen = {}

    def lines():
        for name, costs in rows:
            seen[f"{title}: {name}"] = costs
            yield [name, *(costs[size].seconds for size in sizes), costs[sizes[-1]].peak_mb, growth(costs)]

    print_table([title, *(f"{size}, s" for size in sizes), f"{sizes[-1]}, MB", "Growth"], lines())
    return seen
