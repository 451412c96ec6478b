import numpy as np
import pandas as pd
import pytest

from exmark.config.loading import parse_config
from exmark.evaluation.pipeline import Recipe
from exmark.evaluation.study import Study
from exmark.model.locking import lock_model
from exmark.simulation.counts import simulate_counts

PERFORMANCE = {"verdict": "supported", "summary": "", "auc": 0.9}


@pytest.fixture(scope="session")
def cohort():
    """The first 48 samples train; the other 60 are next year's."""
    return simulate_counts(108, 200, effect=2)


@pytest.fixture(scope="session")
def train(cohort, tmp_path_factory):
    def train(contrast=None, y=None, **settings):
        """The path of a locked model, and the pipeline that it was made from."""
        contrasts = {"c": contrast or {"case": "cancer", "control": "healthy"}}
        settings["selection"] = {"size": 4, "resamples": 5, **settings.get("selection", {})}
        config = parse_config({"samples": "s", "counts": "c", "contrasts": contrasts, **settings})
        counts, sheet = cohort.counts[:48].astype(float), cohort.samples[:48]
        y = (sheet["group"] == "cancer").to_numpy(int) if y is None else np.asarray(y)[:48]
        classes = {name: "miRNA" if at % 4 else "tRNA" for at, name in enumerate(counts)}
        study = Study(counts, classes, y, sheet["batch"].to_numpy(str), sheet.index.to_numpy(str))
        fitted = Recipe(config.preprocessing, config.selection, 0).fit(study)
        path = tmp_path_factory.mktemp("model") / "model.json"
        lock_model(
            path,
            fitted.pipeline,
            training_counts=counts,
            subjects=[f"person {number}" for number in range(48)],
            name="c",
            contrast=config.contrasts["c"],
            threshold=0.5,
            features=pd.DataFrame({"class": classes}),
            matrix=None,
            feature_definition=None,
            performance=PERFORMANCE,
        )
        return path, fitted

    return train
