import json

import pandas as pd
import pytest
from sklearn.metrics import recall_score, roc_auc_score

from exmark.cli import main


def predict(model, folder, *options, out="scores.tsv"):
    main(
        ["predict", str(model), "--counts", str(folder / "counts.tsv"), "--out", str(folder / out), *map(str, options)]
    )
    return pd.read_csv(folder / out, sep="\t", index_col="sample")


def test_labels_give_a_validation_of_the_new_samples_only(train, cohort, tmp_path):
    cohort.write(tmp_path)
    model, _ = train()
    scores = predict(model, tmp_path, "--samples", tmp_path / "samples.tsv")
    assert list(scores.columns) == ["score", "call"]
    found = json.loads((tmp_path / "scores.validation.json").read_text())
    truth = cohort.samples["group"][48:]
    assert sum(found["samples"].values()) == 60
    assert found["auc"] == pytest.approx(roc_auc_score(truth == "cancer", scores["score"][48:]))
    assert found["sensitivity"] == pytest.approx(recall_score(truth, scores["call"][48:], pos_label="cancer"))
    assert "trained the model" in (tmp_path / "scores.validation.html").read_text()

    pd.testing.assert_frame_equal(predict(model, tmp_path), scores)
    assert not list(tmp_path.glob("scores.validation.*"))


def test_log_values_and_overwriting_an_input_are_refused(train, cohort, tmp_path, capsys):
    model, _ = train()
    (cohort.counts.T - 100.5).to_csv(tmp_path / "counts.tsv", sep="\t")
    for out, message in (("scores.tsv", "negative"), ("counts.tsv", "would overwrite")):
        with pytest.raises(SystemExit):
            predict(model, tmp_path, out=out)
        assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["counts.tsv"]
