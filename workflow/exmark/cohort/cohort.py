"""The cohort's counts and what is known of each feature, stored once for all later jobs."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from exmark.errors import UserError

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Cohort:
    """`counts` is samples by features; `features` has a row for each, "" where unknown."""

    counts: pd.DataFrame
    features: pd.DataFrame

    def save(self, path: Path) -> None:
        values = self.counts.to_numpy()
        with np.errstate(invalid="ignore", over="ignore"):
            compact = values.astype(np.float32)
        # JSON, because an array of text gives every name the room of the longest.
        names = {
            "samples": list(self.counts.index),
            "features": list(self.counts.columns),
            "annotations": self.features.reindex(self.counts.columns).fillna("").to_dict("list"),
        }
        with Path(path).open("wb") as file:
            np.savez(
                file,
                format_version=FORMAT_VERSION,
                counts=compact if np.array_equal(compact, values) else values,
                names=np.frombuffer(json.dumps(names).encode(), dtype=np.uint8),
            )

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            if stored["format_version"] != FORMAT_VERSION:
                raise UserError(f"{path} is from another version of exmark; delete it and rerun.")
            names = json.loads(stored["names"].tobytes())
            values = stored["counts"].astype(np.float64, copy=False)
        samples = pd.Index(names["samples"], name="sample")
        features = pd.Index(names["features"], name="feature")
        return cls(
            pd.DataFrame(values, index=samples, columns=features, copy=False),
            pd.DataFrame(names["annotations"], index=features),
        )
