"""An axis: its range, its ticks and its title."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

MARGIN = 0.04


@dataclass(frozen=True)
class Axis:
    """`start` is at the left or the bottom."""

    start: float
    end: float
    title: str = ""
    ticks: Mapping[float, str] = field(default_factory=dict)
    ruled: bool = True

    def share(self, values: ArrayLike) -> NDArray[np.float64]:
        return (np.asarray(values, float) - self.start) / (self.end - self.start)


def plain(value: float) -> str:
    return f"{value:.10g}".replace("-", "\N{MINUS SIGN}")


def percent(value: float) -> str:
    return f"{100 * value:.6g}%"


def rounded_count(count: float) -> str:
    """Such as 300, 20k or 1.5M."""
    for size, unit in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if count >= size:
            return f"{count / size:.4g}{unit}"
    return f"{count:.3g}"


def numbers(
    values: ArrayLike,
    title: str = "",
    *,
    start: float | None = None,
    end: float | None = None,
    steps: int = 5,
    whole: bool = False,
    written: Callable[[float], str] = plain,
) -> Axis:
    """Wide enough for the values, with round ticks at most `steps` apart."""
    known = np.append(np.asarray(values, float), [edge for edge in (start, end) if edge is not None])
    known = known[np.isfinite(known)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0, 1)
    margin = MARGIN * (high - low) if high - low > 1e-9 * max(abs(high), 1) else 1
    start, end = low - margin if start is None else start, high + margin if end is None else end
    least = max((end - start) / (steps + 0.5), whole)
    step = next(size for times in (1, 2, 5, 10) if (size := times * 10 ** math.floor(math.log10(least))) >= least)
    places = (at * step for at in range(math.ceil(start / step - 1e-9), math.floor(end / step + 1e-9) + 1))
    return Axis(start, end, title, {place: written(place) for place in places})


def shares(title: str) -> Axis:
    return numbers([], title, start=-0.02, end=1.02)


def logarithmic(values: ArrayLike, title: str, written: Callable[[float], str] = rounded_count) -> Axis:
    """What is drawn on it must be a logarithm to base 10, as the values are."""
    start, end = np.min(np.asarray(values)) - 0.12, np.max(np.asarray(values)) + 0.12
    multiples = (1,) if end - start > 2.5 else (1, 2, 5) if end - start > 0.8 else (1, 1.5, 2, 3, 5, 7)
    counts = (times * 10.0**power for power in range(math.floor(start), math.ceil(end)) for times in multiples)
    return Axis(
        start, end, title, {at: written(count) for count in counts if start <= (at := math.log10(count)) <= end}
    )


def columns(names: Sequence[str], title: str = "") -> Axis:
    """Each name stands at its place in the list."""
    return Axis(-0.6, len(names) - 0.4, title, dict(enumerate(names)), ruled=False)


def rows(names: Sequence[str]) -> Axis:
    """From the top down."""
    return Axis(len(names) - 0.4, -0.6, "", dict(enumerate(names)), ruled=False)
