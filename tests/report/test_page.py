import json
from dataclasses import replace
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from exmark.cohort.tables.results import read_result
from exmark.config.schema import Config
from exmark.report import page
from exmark.report.cohort_report import write_report
from exmark.report.methods_text import methods_section
from exmark.report.results import Results


def texts(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
    )


def label_under_pointer(browser, selector):
    from selenium.webdriver import ActionChains

    mark = browser.find_elements("css selector", selector)[-1]
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", mark)
    ActionChains(browser, duration=0).move_to_element(mark).perform()
    return browser.find_element("id", "hover").text


def only_contrast(results, name, **changes):
    contrasts = {name: results.config.contrasts[name]}
    return replace(results, config=results.config.model_copy(update={"contrasts": contrasts, **changes}))


def test_the_page_opens_with_each_verdict(browser, awkward_run):
    browser.get((awkward_run / "results/report.html").as_uri())
    assert texts(browser, "h2")[0] == "Findings"
    cards = dict(zip(texts(browser, ".verdict > header h3"), texts(browser, ".verdict"), strict=True))
    assert list(cards) == ["two pooled", "three", "age", "alike", "withheld"]
    performance = json.loads((awkward_run / "results/two pooled/performance.json").read_text())
    assert "Supported" in cards["two pooled"]
    assert "{:.2f} to {:.2f}".format(*performance["auc_interval"]) in cards["two pooled"]
    assert all(marker in cards["two pooled"] for marker in performance["panel"])
    assert "concordance" in cards["age"]
    assert "Nothing found" in cards["alike"]
    assert "Marker" not in cards["alike"]
    assert "Confounded" in cards["withheld"]
    assert "Samples in each batch" in cards["withheld"]
    assert texts(browser, "figure.empty:not([data-name='alike-frequencies'])") == []


def test_names_stay_text_and_nothing_is_fetched(browser, awkward_run, awkward_names):
    browser.get((awkward_run / "results/report.html").as_uri())
    assert len(texts(browser, "script")) == 1
    assert texts(browser, "img, b, i, link, iframe") == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.get_log("browser") == []
    for shown in ("td", "[data-name='three-heat_map'] text", "[data-name='pca_by_group'] text"):
        assert {"<script>", "=1+1", "$x$"} <= set(texts(browser, shown))
    hovered = {label.rpartition(": ")[0] for label in texts(browser, "[data-name='three-markers_by_group'] title")}
    assert set(awkward_names) <= hovered
    defined = browser.execute_script("return [...document.querySelectorAll('[id]')].map(e => [e.id, e.outerHTML])")
    assert len(dict(defined)) == len(set(map(tuple, defined))), "two figures give one ID different meanings"


def test_pointing_at_a_mark_shows_its_sample_and_value(browser, awkward_run):
    browser.get((awkward_run / "results/report.html").as_uri())
    label = label_under_pointer(browser, "[data-name='two pooled-scores'] path:has(title)")
    best = read_result(awkward_run / "results/two pooled/predictions.tsv").sort_values("score", kind="stable").iloc[-1]
    assert label == f"{best['sample']} ({best['label']}): {best['score']:.2f}"


def test_every_figure_is_a_vector_file_with_a_table(browser, awkward_run, awkward_names):
    results = awkward_run / "results"
    browser.get((results / "report.html").as_uri())
    links = browser.execute_script("return [...document.querySelectorAll('.files a')].map(a => a.getAttribute('href'))")
    assert {results / unquote(link) for link in links} == set((results / "figures").glob("[!.]*"))
    for figure in (results / "figures").glob("*.svg"):
        tags = {element.tag.rpartition("}")[2] for element in ElementTree.parse(figure).iter()}
        assert "title" in tags, figure
        assert not tags & {"image", "script", "a"}, figure
        assert len(read_result(figure.with_suffix(".tsv"))) > 0
    assert set(awkward_names) <= set(read_result(results / "figures/depth.tsv")["sample"])


def test_one_sample_and_no_contrast_still_give_a_page(tmp_path, run_workflow):
    (tmp_path / "samples.tsv").write_text("sample\tgroup\nonly\thealthy\n")
    (tmp_path / "counts.tsv").write_text("feature\tonly\n" + "".join(f"rna{n}\t{n * 7}\n" for n in range(30)))
    run_workflow(tmp_path, {"samples": "samples.tsv", "counts": "counts.tsv"}, "results/report.html")
    text = (tmp_path / "results/report.html").read_text(encoding="utf-8")
    assert "No markers were sought" in text
    assert "Nothing to plot: PCA" in text


def test_an_empty_list_is_reported_and_the_same_results_give_the_same_page(awkward_results, tmp_path):
    results = only_contrast(awkward_results, "alike")
    for name in ("biomarkers", "frequencies", "qpcr"):
        results.tables[f"alike/{name}.tsv"] = results.table(f"alike/{name}.tsv").head(0)
    results.performances["alike"] = replace(results.performances["alike"], panel=[])
    for name in ("first", "second"):
        write_report(results, tmp_path / f"{name}.html", tmp_path / name)
    text = (tmp_path / "first.html").read_text(encoding="utf-8")
    assert "Nothing to plot: no feature was shortlisted" in text
    assert text == (tmp_path / "second.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("changes", "said", "unsaid"),
    [
        (
            {},
            ["TMM", "ComBat", "10 stratified", "3-fold", "at most 4", "false discovery"],
            ["repeated", "trimmed (", "RUV"],
        ),
        ({"normalization": "rle", "batch_removal": {"method": "ruvs", "k": 3}}, ["(RLE)", "RUVs (k = 3)"], ["TMM"]),
        ({"normalization": "none", "batch_removal": "none"}, ["already normalised", "No batch"], ["5 reads"]),
        (
            {"selection": {"selectors": ["lasso", "mrmr"], "size": "auto"}},
            ["the lasso and mrmr", "inner"],
            ["ridge", "F test"],
        ),
    ],
)
def test_the_methods_follow_the_settings(awkward_results, changes, said, unsaid):
    config = Config(**awkward_results.config.model_dump(mode="json") | changes)
    text = " ".join(methods_section(replace(awkward_results, config=config)).blocks[:-1])
    assert f"numpy {np.__version__}" in text
    assert [phrase for phrase in said if phrase not in text] == []
    assert [phrase for phrase in unsaid if phrase in text] == []


def grown(results, contrast, samples, markers):
    """The same results with the samples, and the contrast's markers, repeated under new names."""
    members = results.table(f"{contrast}/marker_values.tsv")["sample"]
    copies = pd.DataFrame(
        {"sample": np.resize(members, samples), "copy": [f"patient-{n:04}-plasma" for n in range(samples)]}
    )

    def repeated(table):
        return table.merge(copies, on="sample").assign(sample=lambda rows: rows["copy"]).drop(columns="copy")

    tables = {name: repeated(table) if "sample" in table else table for name, table in results.tables.items()}
    panel = [f"marker-{number}" for number in range(markers)]
    values = tables[f"{contrast}/marker_values.tsv"] = tables[f"{contrast}/marker_values.tsv"].iloc[:, :4]
    values[panel] = np.random.default_rng(0).normal(10, 1, (samples, markers))
    cohort = replace(results.cohort, samples=repeated(results.qc.reset_index()).set_index("sample"))
    return Results(results.config, cohort, {contrast: replace(results.performances[contrast], panel=panel)}, tables)


def test_500_samples_make_a_small_page_that_answers_the_pointer(browser, awkward_results, tmp_path):
    results = grown(only_contrast(awkward_results, "two pooled"), "two pooled", samples=500, markers=10)
    write_report(results, tmp_path / "report.html", tmp_path / "figures")
    assert (tmp_path / "report.html").stat().st_size < 4_000_000
    browser.get((tmp_path / "report.html").as_uri())
    assert texts(browser, "figure:not(:has(svg))") == []
    assert label_under_pointer(browser, "[data-name='depth'] use:has(title)").startswith("patient-")


def test_figures_past_the_size_limit_become_links(awkward_results, tmp_path, monkeypatch):
    assert page.MOST_FIGURE_BYTES < 15_000_000
    monkeypatch.setattr(page, "MOST_FIGURE_BYTES", 30_000)
    write_report(only_contrast(awkward_results, "withheld"), tmp_path / "report.html", tmp_path / "figures")
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    left_out = text.count("would make the page too large")
    assert left_out > 0
    assert len(text) < 45_000
    assert len(list((tmp_path / "figures").glob("*.svg"))) == left_out + text.count("<svg")
