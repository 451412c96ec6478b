import json

import numpy as np
import pandas as pd
import pytest

from exmark.errors import UserError
from exmark.evaluation.pipeline import scores_of
from exmark.methods import BATCH_REMOVERS, NORMALIZERS
from exmark.model.locked import LockedModel
from exmark.model.scoring import score_samples
from exmark.model.spelling import with_model_spelling


@pytest.fixture(scope="module")
def model(train):
    return LockedModel.load(train()[0])


@pytest.fixture(scope="module")
def new(cohort):
    return cohort.counts[48:].astype(float)


@pytest.mark.parametrize(
    "settings",
    [
        *({"normalization": name} for name in [*NORMALIZERS, "auto"]),
        *({"batch_removal": name} for name in [*BATCH_REMOVERS, "auto"]),
        *({"selection": {"classifier": name}} for name in ("logistic", "linear_svm", "random_forest")),
        {"contrast": {"classes": ["a", "b", "c"]}, "y": np.arange(48) % 3, "selection": {"selector": "ttest"}},
        {"contrast": {"outcome": "age"}, "y": np.arange(48.0), "selection": {"selector": "sis"}},
    ],
    ids=lambda settings: str(next(iter(settings.items()))),
)
def test_a_stored_model_scores_as_its_pipeline_alone_or_among_sixty(train, cohort, new, settings):
    path, fitted = train(**settings)
    model, batches = LockedModel.load(path), list(cohort.samples["batch"][48:])
    for rule, given in (("new", None), ("known", batches)):
        expected = scores_of(fitted.pipeline["classify"], fitted.transform(new, given, before="classify"))
        np.testing.assert_allclose(score_samples(model, new, batches, batch_rule=rule).scores, expected, atol=1e-12)
        alone = score_samples(model, new[7:8], batches[7:8], batch_rule=rule).scores
        np.testing.assert_allclose(alone, expected[7:8], atol=1e-12)


def test_a_batch_with_an_old_name_is_new_unless_declared(model, cohort, new):
    batches = list(cohort.samples["batch"][48:])
    by_default = score_samples(model, new, batches).scores
    np.testing.assert_array_equal(by_default, score_samples(model, new).scores)
    assert not np.allclose(by_default, score_samples(model, new, batches, batch_rule="known").scores)


def test_a_shifted_cohort_is_named_and_adapting_mends_its_calls(model, cohort, new):
    truth = cohort.samples["group"][48:]
    assert not score_samples(model, new).notes
    factors = 2 ** np.random.default_rng(0).normal(0, 1.5, new.shape[1])
    factors[new.columns.get_indexer(model.markers)] = 8.0 ** np.sign(cohort.markers.reindex(model.markers).fillna(1))
    shifted = (new * factors).round()
    plain = score_samples(model, shifted)
    assert any("distribution is shifted" in note for note in plain.notes)
    assert any("markers are shifted" in note and model.markers[0] in note for note in plain.notes)
    adapted = score_samples(model, shifted, ["next"] * 60, batch_rule="adapt")
    assert (plain.table["call"] == truth).mean() < 0.7 < 0.85 < (adapted.table["call"] == truth).mean()
    np.testing.assert_array_equal(score_samples(model, shifted).scores, plain.scores)


def test_a_missing_marker_is_refused_by_name_unless_declared_zero(model, new):
    lacking = new.drop(columns=model.markers[0])
    with pytest.raises(UserError, match=f"lacks 1 of the model's markers.*{model.markers[0]}"):
        score_samples(model, lacking)
    declared = score_samples(model, lacking, absent_is_zero=True)
    np.testing.assert_allclose(declared.scores, score_samples(model, new.assign(**{model.markers[0]: 0.0})).scores)
    assert model.markers[0] in declared.notes[0]


def test_a_few_missing_background_features_are_named_and_barely_matter(model, new):
    others = new[model.features].drop(columns=model.markers).sum().sort_values().index
    prediction = score_samples(model, new.drop(columns=others[:20]))
    assert "lacks 20 of" in prediction.notes[0]
    np.testing.assert_allclose(prediction.scores, score_samples(model, new).scores, atol=0.05)
    with pytest.raises(UserError, match="same reference"):
        score_samples(model, new.drop(columns=others[-30:]))


def test_column_order_and_extra_features_change_nothing(model, new):
    other = new.iloc[:, ::-1].assign(extra=1e9)
    np.testing.assert_array_equal(score_samples(model, other).scores, score_samples(model, new).scores)


def test_an_empty_library_gets_no_score(model, new):
    counts = new[:3].copy()
    counts.iloc[1] = 0
    prediction = score_samples(model, counts)
    assert prediction.table["score"].isna().tolist() == [False, True, False]
    assert counts.index[1] in prediction.notes[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "upgrade exmark"),
        ({"format": "other"}, "not an exmark model"),
        ({"markers": []}, "holds no markers"),
        ({"steps": [{"role": "log", "method": "os:system", "options": {}}]}, "no method"),
        ({"training": {}}, "damaged"),
    ],
)
def test_an_unusable_model_gets_a_message(train, change, message):
    path, _ = train()
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(UserError, match=message):
        LockedModel.load(path)


@pytest.mark.parametrize("respell", [str.lower, str.upper, lambda name: name.replace("-", ".")])
def test_respelt_feature_names_give_the_same_scores(model, new, respell):
    assert respell(model.markers[0]) != model.markers[0]
    prediction = score_samples(model, new.rename(columns=respell))
    np.testing.assert_array_equal(prediction.scores, score_samples(model, new).scores)


def test_a_precursor_or_an_ambiguous_name_is_not_taken_for_a_feature():
    counts = pd.DataFrame(columns=["hsa-miR-16", "hsa-mir-21", "a.b", "A_b", "X5S.rRNA"])
    renamed = with_model_spelling(counts, ["hsa-miR-16", "hsa-miR-21", "a-b", "5S_rRNA"])
    assert list(renamed) == [*counts.columns[:4], "5S_rRNA"]


def test_a_training_library_is_recognised_without_its_rare_features(model, cohort):
    rare = cohort.counts[model.features].drop(columns=model.markers).sum().nsmallest(5).index
    prediction = score_samples(model, cohort.counts.drop(columns=rare).astype(float))
    assert prediction.seen_in_training == list(cohort.counts.index[:48])
