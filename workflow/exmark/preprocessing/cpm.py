"""Counts per million, and two variants for libraries that a few RNAs dominate."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from pydantic import PositiveInt

from exmark.cohort.matching import features_chosen
from exmark.errors import UserError
from exmark.preprocessing.base import Floats, Step
from exmark.section import Labels


def per_million(counts: Floats, sizes: Floats) -> Floats:
    """An empty library is taken to hold one read, which keeps its values finite."""
    return counts * (1e6 / np.where(sizes > 0, sizes, 1))[:, None]


class Cpm(Step):
    def apply(self, values: Floats) -> Floats:
        return per_million(values, values.sum(axis=1))


class CpmTop(Step):
    """The `top` most abundant training features are scaled to a million among themselves, and so are the rest."""

    stored = ("top_",)

    def __init__(self, top: PositiveInt = 20) -> None:
        self.top = top

    def learn(self, values: Floats) -> None:
        if values.shape[1] < self.top + 2:
            raise UserError(f"cpm_top sets {self.top} features apart, but only {values.shape[1]} pass the filter.")
        mean_share = (1 / np.maximum(values.sum(axis=1), 1)) @ values
        self.top_ = np.sort(np.argsort(-mean_share, kind="stable")[: self.top])

    def apply(self, values: Floats) -> Floats:
        top = values[:, self.top_]
        rest = np.ones(values.shape[1], dtype=bool)
        rest[self.top_] = False
        normalized = per_million(values, values.sum(axis=1, where=rest))
        normalized[:, self.top_] = per_million(top, top.sum(axis=1))
        return normalized


class CpmWithout(Step):
    """CPM with some features left out of the library size. `for_features` adds the members of `classes` to them."""

    stored = ("counted_",)

    def __init__(self, classes: Labels = ("miRNA", "piRNA"), features: Labels = ()) -> None:
        self.classes = classes
        self.features = features

    def for_features(self, feature_classes: Mapping[str, str]) -> Self:
        left_out = features_chosen(self.features, self.classes, feature_classes, "features to leave out")
        if len(left_out) == len(feature_classes):
            raise self._nothing_left()
        return self.set_params(features=left_out)

    def learn(self, values: Floats) -> None:
        self.counted_ = ~self._named(self.features)
        if not values.any(where=self.counted_):
            raise self._nothing_left()

    def _nothing_left(self) -> UserError:
        return UserError(
            f"cpm_without leaves {' and '.join(self.classes) or 'its features'} out of the library size, and the "
            "matrix holds nothing else; choose another normalization."
        )

    def apply(self, values: Floats) -> Floats:
        return per_million(values, values.sum(axis=1, where=self.counted_))
