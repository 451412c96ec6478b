"""The evidence behind one contrast's verdict."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from exmark.cohort.feature_names import short_names
from exmark.evaluation.figures import Performance
from exmark.report import marker_charts, score_charts
from exmark.report.blocks import Column, Section, Table, table_of
from exmark.report.chart import Chart
from exmark.report.marker_charts import MarkerValues
from exmark.report.results import Results
from exmark.report.verdicts import MEASURES, batch_table

SAMPLE_COLUMNS = 4  # The first columns of marker_values.tsv.
QPCR_COLUMNS = {
    "name": Column("RNA"),
    "role": Column("Role"),
    "sequence": Column("Dominant sequence"),
    "median_cpm": Column("Median CPM", ",.1f"),
    "detection_rate": Column("Detected in", ".0%"),
    "unique": Column("Unique in reference"),
    "stand_ins": Column("Stand-ins"),
}


def _performance_charts(results: Results, contrast: str, performance: Performance) -> Iterator[Chart]:
    predictions, labels = results.table(f"{contrast}/predictions.tsv"), results.config.contrasts[contrast].labels
    measure = MEASURES[performance.kind]
    if performance.regression:
        yield score_charts.predicted(predictions, labels[0])
    elif performance.balanced_accuracy is not None:
        yield score_charts.roc(predictions, labels, results.label_styles)
    if performance.kind == "binary":
        yield score_charts.calibration(performance.calibration)
    yield score_charts.auc_by_size(performance.auc_by_size, measure)
    if performance.balanced_accuracy is not None:
        yield score_charts.scores(predictions, labels, results.label_styles)
    yield score_charts.robustness(performance, measure)
    yield marker_charts.frequencies(results.table(f"{contrast}/frequencies.tsv"))
    if performance.permutation and performance.auc is not None:
        yield score_charts.permutations(performance.permutation, performance.auc, measure)


def _marker_charts(results: Results, contrast: str, panel: list[str]) -> Iterator[Chart]:
    table, question = results.table(f"{contrast}/marker_values.tsv"), results.config.contrasts[contrast]
    outcome = question.outcome or question.time
    values = table.iloc[:, SAMPLE_COLUMNS:].set_axis(panel, axis=1).astype(float)
    markers = MarkerValues(table.iloc[:, :SAMPLE_COLUMNS], values)
    column = "group" if outcome else "label"
    styles = {name: results.label_styles[name] for name in (table["group"] if outcome else question.labels)}
    if outcome:
        yield marker_charts.markers_by_outcome(markers, outcome, styles)
    else:
        yield marker_charts.markers_by_group(markers, styles)
    batches = [batch for batch in results.batch_styles if batch in set(table["batch"])]
    if len(batches) > 1:
        yield marker_charts.markers_by_batch(markers, batches, column, styles)
    yield marker_charts.heat_map(markers, None if outcome else styles, outcome or "")
    if "matrices/peak_coverage.tsv" in results.tables:
        peaks = pd.DataFrame({"feature": panel}).merge(results.peaks)
        yield marker_charts.peak_coverage(peaks)


def _qpcr_table(qpcr: pd.DataFrame) -> Table:
    stand_ins = [", ".join(short_names(names.split(";")[:3])) for names in qpcr["stand_ins"]]
    return table_of(
        qpcr.assign(name=short_names(qpcr["feature"].tolist()), stand_ins=stand_ins),
        QPCR_COLUMNS,
        "For a qPCR assay",
        caption="References are the most stable RNAs, for normalising the assay. A stand-in follows its marker "
        "closely, so it may replace it. qpcr.tsv has the whole names.",
    )


def contrast_section(results: Results, contrast: str) -> Section:
    performance = results.performances[contrast]
    title = f"Contrast: {contrast}"
    if performance.auc is None and not performance.panel:
        return Section(title, [f"Nothing to plot. {performance.summary}", batch_table(performance)])
    charts = list(_performance_charts(results, contrast, performance))
    tables = [batch_table(performance)]
    if performance.panel:
        charts += _marker_charts(results, contrast, performance.panel)
        if performance.verdict == "supported":
            tables.append(_qpcr_table(results.table(f"{contrast}/qpcr.tsv")))
    doubt = ["The evidence does not support this contrast's candidates; they are drawn only to show what was tried."]
    return Section(
        title,
        [
            *(doubt if performance.panel and performance.verdict != "supported" else []),
            *(replace(chart, name=f"{contrast}-{chart.name}") for chart in charts),
            *tables,
        ],
    )
