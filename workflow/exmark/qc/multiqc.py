"""QC as MultiQC custom content: `multiqc results/qc` shows it beside other tools' reports."""

import html
from pathlib import Path
from typing import Any

import pandas as pd

from exmark.cohort.tables.writing import write_json
from exmark.qc.samples import SHARE_PREFIX

COUNT, SCORE = "{:,.0f}", "{:.2f}"
COLUMNS = {
    "verdict": ("Verdict", None),
    "depth": ("Counted reads", COUNT),
    "features_detected": ("Features", COUNT),
    "haemolysis": ("Haemolysis", SCORE),
    "platelet": ("Platelets", SCORE),
    "correlation": ("Correlation", SCORE),
    "input_reads": ("Input reads", COUNT),
    "adapter_dimer_share": ("Adapter dimers", SCORE),
    "mapped_share": ("Mapped", SCORE),
    "lane_difference": ("Lane difference", SCORE),
    "reason": ("Reason", None),
}


def write_multiqc(folder: Path, table: pd.DataFrame, lengths: pd.DataFrame | None) -> None:
    """A table of verdicts, and plots of class shares and insert lengths where there are any."""
    folder.mkdir(parents=True, exist_ok=True)
    shown = table[[name for name in COLUMNS if name in table]].dropna(axis=1, how="all")
    headers = {name: {"title": COLUMNS[name][0], "format": COLUMNS[name][1]} for name in shown.columns}
    _write(folder, "samples", "Sample QC", "table", shown, {}, headers=headers)
    shares = table.filter(regex=f"^{SHARE_PREFIX}").rename(columns=lambda name: name.removeprefix(SHARE_PREFIX))
    if shares.any(axis=None):
        axes = {"ylab": "% of reads", "cpswitch": False, "tt_decimals": 1}
        _write(folder, "classes", "RNA classes", "bargraph", 100 * shares, axes)
    if lengths is not None and lengths.any(axis=None):
        percentages = 100 * lengths.div(lengths.sum(axis=1), axis=0)
        _write(folder, "lengths", "Insert lengths", "linegraph", percentages, {"xlab": "nt", "ylab": "% of reads"})


def _write(
    folder: Path, name: str, title: str, plot: str, data: pd.DataFrame, axes: dict[str, Any], **more: Any
) -> None:
    rows = {
        _as_text(sample): {_as_text(key): _as_text(value) for key, value in row.items() if pd.notna(value)}
        for sample, row in data.dropna(how="all").to_dict("index").items()
    }
    content = {
        "id": f"exmark_{name}",
        "parent_id": "exmark",
        "parent_name": "exmark",
        "section_name": title,
        "plot_type": plot,
        "pconfig": {"id": f"exmark_{name}_plot", "title": f"exmark: {title}", **axes},
        "data": rows,
    }
    write_json(folder / f"exmark_{name}_mqc.json", content | more)


def _as_text(value: Any) -> Any:
    """MultiQC puts custom content into its page as HTML."""
    return html.escape(value) if isinstance(value, str) else value
