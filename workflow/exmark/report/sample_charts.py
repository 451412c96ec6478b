"""Sample QC. `qc` is indexed by sample, and has each sample's group beside its figures."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from exmark.report.canvas import Canvas, guide
from exmark.report.chart import NothingToPlot, chart
from exmark.report.style import HALF, INK, WHOLE, Styles, rounded_count

# The axis label of each QC figure that is plotted by group.
FIGURES = {
    "haemolysis": "Haemolysis score",
    "platelet": "Platelet score",
    "correlation": "Correlation with cohort",
    "top_feature_share": "Top feature's share",
    "adapter_dimer_share": "Adapter dimers' share",
    "dna_share": "DNA's share",
    "share_spikein": "Spike-ins' share",
    "lane_difference": "Difference between lanes",
}


def _hover(qc: pd.DataFrame, figures: list[str]) -> list[str]:
    return [
        f"{sample}: {text}" + (f"\n{verdict}: {reason}" if reason else "")
        for sample, text, verdict, reason in zip(qc.index, figures, qc["verdict"], qc["reason"], strict=True)
    ]


def _log_counts_across(axes: Axes, counts: pd.Series) -> None:
    low, high = counts.min() / 1.3, counts.max() * 1.3
    axes.set(xscale="log", xlim=(low, high))
    steps = (1,) if high / low > 300 else (1, 2, 5) if high / low > 6 else (1, 1.5, 2, 3, 5, 7)
    axes.xaxis.set_major_locator(LogLocator(subs=steps))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda count, _: rounded_count(count)))


@chart(
    "Depth and features detected",
    "Groups should overlap: a difference in depth can pass for biology. Ringed samples are excluded from modelling.",
)
def depth(canvas: Canvas, qc: pd.DataFrame, styles: Styles) -> pd.DataFrame:
    qc = qc[qc["depth"] > 0]
    if qc.empty:
        raise NothingToPlot("no sample has read counts")
    axes = canvas.panel(HALF, 2.9)
    figures = [f"{row.depth:,.0f} reads, {row.features_detected:,.0f} features" for row in qc.itertuples()]
    canvas.grouped_points(axes, qc["depth"], qc["features_detected"], _hover(qc, figures), qc["group"], styles)
    excluded = qc[qc["verdict"] == "exclude"]
    axes.plot(excluded["depth"], excluded["features_detected"], "o", color=INK, fillstyle="none", markersize=9, mew=0.8)
    axes.set(xlabel="Reads counted", ylabel="Features detected")
    axes.locator_params("y", integer=True)
    _log_counts_across(axes, qc["depth"])
    canvas.legend(styles)
    return qc[["group", "depth", "features_detected", "verdict"]].reset_index()


@chart(
    "Sample quality by group",
    "A figure that differs between groups points to how the samples were handled. Bars are medians, boxes quartiles; "
    "a dashed line is the level that draws a warning.",
)
def quality(canvas: Canvas, qc: pd.DataFrame, styles: Styles, warn_haemolysis: float) -> pd.DataFrame:
    shown = [name for name in FIGURES if name in qc and qc[name].notna().any()]
    if not shown:
        raise NothingToPlot("no sample has QC figures")
    columns = len(shown) if len(shown) <= 5 else 4
    panels = canvas.panels(len(shown), columns, WHOLE if columns > 2 else HALF, 2.6)
    for axes, name in zip(panels, shown, strict=True):
        hover = [f"{sample}: {value:.3g}" for sample, value in qc[name].items()]
        canvas.strips(axes, qc[name], qc["group"], list(styles), hover, qc["group"], styles)
        axes.set_title(FIGURES[name])
        if name == "haemolysis":
            guide(axes, y=warn_haemolysis)
    return qc[["group", *shown]].reset_index()
