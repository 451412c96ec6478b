"""Figures that only the reads give: what trimming discarded, insert lengths, and whether lanes agree."""

import json
import math
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

Summary = dict[str, Any]

MIRNA_LENGTHS = range(20, 26)
MOST_LANES_COMPARED = 16


def read_summaries(paths: Iterable[Path]) -> list[Summary]:
    return [json.loads(Path(path).read_bytes()) for path in paths]


def read_lengths(summaries: list[Summary]) -> pd.DataFrame:
    """Kept reads, samples by insert length."""
    lengths = [{int(length): reads for length, reads in summary["lengths"].items()} for summary in summaries]
    samples = pd.Index([summary["sample"] for summary in summaries], name="sample")
    return pd.DataFrame(lengths, index=samples).fillna(0).sort_index(axis=1)


def library_figures(summaries: list[Summary]) -> pd.DataFrame:
    return pd.DataFrame([_figures(summary) for summary in summaries]).set_index("sample")


def _figures(summary: Summary) -> dict[str, Any]:
    lengths = sorted((int(length), reads) for length, reads in summary["lengths"].items())
    kept = sum(reads for _, reads in lengths)
    middle = np.searchsorted(np.cumsum([reads for _, reads in lengths]), kept / 2)
    lanes = [lane["top_inserts"] for lane in summary["lanes"] if lane["top_inserts"]]
    pairs = [*combinations(lanes[:MOST_LANES_COMPARED], 2), *((lanes[0], lane) for lane in lanes[MOST_LANES_COMPARED:])]
    return {
        "sample": summary["sample"],
        "kit": summary["kit"],
        "input_reads": summary["input_reads"],
        "kept_reads": summary["kept_reads"],
        "adapter_dimer_share": summary["discarded"].get("adapter_dimer", 0) / (summary["input_reads"] or math.nan),
        "median_length": lengths[middle][0] if kept else math.nan,
        "mirna_length_share": sum(reads for length, reads in lengths if length in MIRNA_LENGTHS) / (kept or math.nan),
        "lanes": len(summary["lanes"]),
        "empty_lanes": len(summary["lanes"]) - len(lanes),
        "lane_difference": max((lane_difference(*pair) for pair in pairs), default=math.nan),
    }


def lane_difference(one: dict[str, int], other: dict[str, int]) -> float:
    """The Hellinger distance between two lanes' commonest inserts, less all that counting noise could give.

    It is 0 for two lanes of one library and at most 1.
    """
    inserts = sorted(one.keys() | other.keys())
    ratio = sum(one.values()) / sum(other.values())
    # An insert missing from a list is at most as common as the list's last; within that, assume the lanes agree.
    least, other_least = min(one.values()), min(other.values())
    counts = np.array(
        [
            [one[insert] if insert in one else min(least, other[insert] * ratio) for insert in inserts],
            [other[insert] if insert in other else min(other_least, one[insert] / ratio) for insert in inserts],
        ]
    )
    totals = counts.sum(axis=1)
    roots = np.sqrt(counts / totals[:, None])
    noise = (len(inserts) + 4 * math.sqrt(2 * len(inserts))) * (1 / totals).sum() / 4
    return math.sqrt(max(0, ((roots[0] - roots[1]) ** 2).sum() - noise) / 2)
