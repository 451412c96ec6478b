import re

import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose

import exmark
from exmark.cohort.feature_names import describe
from exmark.cohort.tables.atlas import read_atlas
from exmark.qc.tissues import tissue_labels, tissue_levels
from exmark.runner.cli import main
from exmark.simulation.counts import simulate_counts

CONTRAST = {"case": "cancer", "control": "healthy"}
QUICK = {
    "evaluation": {"folds": 2, "repeats": 1, "learning_curve": False},
    "selection": {"decoys": False},
    "progress": False,
    "cores": 1,
}
GENES = [f"G{number}" for number in range(116)] + ["HBB", "HBA1", "PPBP", "PF4"]
TISSUES = ["liver", "heart", "cortex", "thalamus", "lung", "skin", "kidney", "gut"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """G0 to G9 are the liver's, and the cases' livers shed more. Nothing else differs."""
    folder, rng = tmp_path_factory.mktemp("tissues"), np.random.default_rng(0)
    atlas = pd.DataFrame(rng.uniform(20, 40, (120, 8)), pd.Index(GENES, name="gene"), TISSUES)
    atlas.iloc[:10, 0], atlas.iloc[10:15, 1], atlas.iloc[15:20, 2:4] = 5000, 900, [900, 800]
    simulated = simulate_counts(70, 120, markers=0, batches=1)
    shed = 2 ** rng.normal(2.0 * (simulated.samples["group"] == "cancer"), 1) * 0.02
    counts = simulated.counts.set_axis(GENES, axis=1)
    counts[GENES[-4:]] += 500
    counts += rng.poisson(np.outer(shed * counts.sum(axis=1), atlas["liver"] / atlas["liver"].sum()))
    counts.T.to_csv(folder / "counts.tsv", sep="\t")
    simulated.samples.to_csv(folder / "samples.tsv", sep="\t")
    atlas.to_csv(folder / "atlas.tsv", sep="\t")
    sets = (f"set{start}\t-\t" + "\t".join(GENES[start : start + 10]) for start in range(0, 100, 10))
    (folder / "sets.gmt").write_text("\n".join(sets))
    return folder, atlas, shed


@pytest.mark.parametrize("shape", ["wide", "turned", "long", "typed"])
def test_labels_are_the_same_from_any_shape_of_table(study, tmp_path, shape):
    atlas = study[1]
    long = atlas.reset_index().melt("gene", var_name="Tissue", value_name="nTPM").set_index("gene")
    typed = long.assign(Tissue=long["Tissue"].mask(long.index == "G10", long["Tissue"].str.upper()))
    typed.loc["Total"] = ["", long["nTPM"].sum()]
    {"wide": atlas, "turned": atlas.T, "long": long, "typed": typed}[shape].to_csv(tmp_path / "atlas.csv")
    features = describe(["G0", "G10|mRNA|ENST1:5-40", "g15", "G50", "unknown"])
    assert tissue_labels(tissue_levels(tmp_path / "atlas.csv", {"": features})[""]).tolist() == [
        "liver",
        "heart",
        "cortex;thalamus",
        "",
    ]


def test_planted_rna_is_scored_labelled_enriched_and_a_confounder(study, tmp_path):
    folder, _, shed = study
    cohort = exmark.read_cohort(folder / "counts.tsv", folder / "samples.tsv")
    given = {"tissues": folder / "atlas.tsv", "gene_sets": folder / "sets.gmt"}
    found = exmark.discover(cohort, CONTRAST, covariates=["Liver"], subgroups=["platelet"], **given, **QUICK)
    assert np.corrcoef(found.tissues["liver"], np.log(shed))[0, 1] > 0.9
    assert abs(np.corrcoef(found.tissues["heart"], np.log(shed))[0, 1]) < 0.4
    assert found.tissues["skin"].isna().all()
    assert found.biomarkers.loc[0, ["tissue", "gene_sets"]].tolist() == ["liver", "set0"]
    assert found.gene_sets.query("fdr < 0.05")[["gene_set", "direction"]].to_numpy().tolist() == [["set0", "up"]]
    assert found.performance.verdict == "confounded"
    assert len(found.performance.subgroups) == 2
    found.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert all(title in page for title in ("Tissue scores by group", "The leading gene sets", "CAMERA"))
    assert re.search(r"liver</text><text[^>]*>G\d, G\d and 8 more<", page)
    assert re.search(r">Tissue</th>.*?>liver</td>", page, re.DOTALL)


def test_a_model_gives_one_sample_alone_the_scores_that_it_had_in_training(study, tmp_path):
    folder = study[0]
    cohort = exmark.read_cohort(folder / "counts.tsv", folder / "samples.tsv")
    adjust = {"adjust": ["liver", "platelet", "haemolysis", "depth"], "panels": {"one": ["G50"]}}
    found = exmark.discover(cohort, CONTRAST, tissues=folder / "atlas.tsv", **adjust, **QUICK)
    assert found.performance.verdict == "nothing_found"
    model = found.panels["one"]
    together = model.predict(cohort)["score"]
    assert together.corr(found.tissues["liver"], method="spearman") > 0.8
    model.save(tmp_path / "model.json")
    cohort[[3]].to_df().T.rename(index=str.lower).to_csv(tmp_path / "one.csv")
    main(
        [
            "predict",
            *(
                f"{flag}{tmp_path / name}"
                for flag, name in [("", "model.json"), ("--counts=", "one.csv"), ("--out=", "out.tsv")]
            ),
        ]
    )
    assert_allclose(pd.read_csv(tmp_path / "out.tsv", sep="\t")["score"], together.iloc[3])
    with pytest.raises(exmark.UserError, match="what the liver score rests on"):
        model.predict(cohort[:, [gene not in GENES[:5] for gene in cohort.var_names]])


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda atlas: atlas, {"adjust": "livver"}, "no column 'livver'"),
        (lambda atlas: np.log2(atlas), {}, "look like logarithms"),
        (lambda atlas: atlas.rename(index="x{}".format), {}, "none of the matrix's features"),
        (lambda atlas: atlas[["liver"]], {}, "levels for 1 tissue"),
        (lambda atlas: atlas.replace(900, "high"), {}, "'high' is not a number"),
    ],
)
def test_mistakes_are_named_before_any_work(study, tmp_path, monkeypatch, capsys, change, settings, message):
    monkeypatch.chdir(tmp_path)
    change(study[1]).to_csv("atlas.csv")
    files = {key: str(study[0] / f"{key}.tsv") for key in ("samples", "counts")}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(files | {"tissues": "atlas.csv"} | settings))
    with pytest.raises(SystemExit):
        main(["check"])
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("row", [0, 4, 8])
def test_a_mistyped_level_in_a_long_table_is_named_and_a_footnote_is_passed_over(tmp_path, row):
    path, features = tmp_path / "atlas.tsv", pd.DataFrame({"gene": GENES}, GENES)
    lines = [f"{gene}\t{tissue}\t50" for gene in GENES[:3] for tissue in TISSUES[:3]] + ["Source\tour lab\t2020 on"]
    path.write_text("\n".join(["Gene\tTissue\tnTPM", *lines]))
    assert read_atlas(path, features).levels.shape == (3, 3)
    lines[row] = lines[row].replace("50", "5O")
    path.write_text("\n".join(["Gene\tTissue\tnTPM", *lines]))
    with pytest.raises(exmark.UserError, match=f"line {row + 2}: '5O' is not a number"):
        read_atlas(path, features)
