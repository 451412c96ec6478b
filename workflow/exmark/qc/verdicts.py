"""From each sample's figures to a verdict and its reasons. No rule sees a group or an outcome."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from exmark.qc.profiles import robust_z
from exmark.qc.settings import QcSettings

Figures = Mapping[Any, Any]

DEEP_ENOUGH = 100_000
OUTLYING = 3.5  # robust standard deviations


def judge(figures: pd.DataFrame, settings: QcSettings, subjects: Mapping[str, str]) -> pd.DataFrame:
    """`verdict` (pass, warn or exclude) and `reason` for each sample."""
    numbers = figures[figures["features_detected"] > 0].select_dtypes("number").dropna(axis=1, how="all")
    usual = defaultdict(lambda: math.nan, numbers.median().to_dict())
    scored = figures.assign(
        correlation_z=robust_z(figures["correlation"].clip(-0.9999, 0.9999).map(np.arctanh)),
        platelet_z=robust_z(figures["platelet"]),
    )
    verdicts = []
    for name, known in scored.to_dict("index").items():
        sample = defaultdict(lambda: math.nan, known)
        # Samples of one subject share a fold, so their likeness does no harm.
        for key in ("identical_to", "nearest_sample"):
            if subjects.get(str(name)) and subjects.get(known[key]) == subjects[str(name)]:
                sample[key] = ""
        verdicts.append(_verdict(str(name), sample, usual, settings))
    return pd.DataFrame(verdicts, index=figures.index, columns=["verdict", "reason"])


def _verdict(name: str, sample: Figures, usual: Figures, settings: QcSettings) -> tuple[str, str]:
    if sample.get("failure"):
        return "exclude", sample["failure"]
    if not sample["features_detected"]:
        if sample["input_reads"] > 0:
            return "exclude", f"failed library: none of its {sample['input_reads']:,.0f} reads was counted"
        return "exclude", "empty library: no reads"
    failures = list(_failures(sample, usual, settings))
    if name in settings.exclude:
        return "exclude", "; ".join(["excluded by qc.exclude", *failures])
    if failures and settings.automatic and name not in settings.keep:
        return "exclude", "; ".join(failures)
    reasons = [*(f"kept on request, despite being a {failure}" for failure in failures)]
    reasons += [*_profile_warnings(sample, usual, settings), *filter(None, [sample.get("warning")])]
    return "warn" if reasons else "pass", "; ".join(reasons)


def _failures(sample: Figures, usual: Figures, settings: QcSettings) -> Iterator[str]:
    """Shallow is not failed while the library still shows the cohort's abundant features."""
    depth = sample["depth"] / usual["depth"]
    core = sample["core_detected"] / usual["core_detected"]
    reads = f"{sample['depth']:,.0f} counted reads ({100 * depth:.2g}% of the median depth)"
    if core < 0.25 or (core < 0.8 and depth < settings.failed_depth):
        yield f"failed library: {reads}, and {1 - sample['core_detected']:.0%} of the most abundant features are absent"
    elif depth < settings.failed_depth / 10 and sample["depth"] < DEEP_ENOUGH:
        yield f"failed library: {reads}"
    if sample["identical_to"]:
        yield f"duplicate: its counts are identical to those of {sample['identical_to']}"


def _profile_warnings(sample: Figures, usual: Figures, settings: QcSettings) -> Iterator[str]:
    if sample["depth"] < (enough := max(settings.warn_depth, settings.failed_depth * usual["depth"])):
        yield f"low depth: {sample['depth']:,.0f} counted reads, under {enough:,.0f}"
    if sample["features_detected"] < usual["features_detected"] / 3:
        yield f"few features: {sample['features_detected']:,} detected (median {usual['features_detected']:,.0f})"
    if sample["correlation_z"] < -OUTLYING and sample["correlation"] < usual["correlation"] - 0.05:
        yield f"outlier: correlation {sample['correlation']:.2f} with the cohort (median {usual['correlation']:.2f})"
    if sample["near_identical"] and sample["nearest_sample"]:
        yield f"near-identical to {sample['nearest_sample']}: if they are one person's, give them one subject"
    if sample["haemolysis"] >= settings.warn_haemolysis:
        yield f"haemolysis: score {sample['haemolysis']:.1f} (median {usual['haemolysis']:.1f})"
    if sample["platelet_z"] > OUTLYING and sample["platelet"] > 1:
        yield f"platelets: their miRNAs are at {2 ** sample['platelet']:.1f} times the cohort's level"
    if usual["share_spikein"] > 0 and not 0.1 < sample["share_spikein"] / usual["share_spikein"] < 10:
        yield f"spike-ins: {sample['share_spikein']:.2%} of reads (median {usual['share_spikein']:.2%})"
