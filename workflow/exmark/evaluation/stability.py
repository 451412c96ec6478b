"""How far panels chosen on different samples agree: 1 if they are the same, about 0 if they are random."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from itertools import combinations
from statistics import fmean


def nogueira(panels: Sequence[Collection[Hashable]], n_features: int) -> float | None:
    """Nogueira's stability, for panels of any sizes. None if all are empty or all hold every feature."""
    share = fmean(len(panel) for panel in panels) / n_features
    if len(panels) < 2 or not 0 < share < 1:
        return None
    picks = Counter(feature for panel in panels for feature in panel).values()
    variance = sum(count * (len(panels) - count) for count in picks) / (len(panels) * (len(panels) - 1))
    return 1 - variance / (n_features * share * (1 - share))


def kuncheva(panels: Sequence[Collection[Hashable]], n_features: int) -> float | None:
    """Kuncheva's index: the overlap of two panels beyond chance, averaged over all pairs.

    It is defined for panels of one size. Where two differ, the greatest overlap is taken as their mean size.
    """
    indices = []
    for first, second in combinations(map(set, panels), 2):
        chance, greatest = len(first) * len(second) / n_features, (len(first) + len(second)) / 2
        if greatest > chance:
            indices.append((len(first & second) - chance) / (greatest - chance))
    return fmean(indices) if indices else None
