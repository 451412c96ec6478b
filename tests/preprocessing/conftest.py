from functools import cache

import pandas as pd
import pytest


@pytest.fixture(scope="session")
def cohort(data):
    @cache
    def cohort(name, matrix="counts"):
        """Counts as samples by features, and the sheet."""
        sheet = pd.read_csv(data / "cohorts" / name / "samples.tsv", sep="\t", dtype=str, index_col=0)
        counts = pd.read_csv(data / "cohorts" / name / f"{matrix}.tsv.gz", sep="\t", index_col=0)
        return counts.T.loc[sheet.index].astype(float), sheet

    return cohort
