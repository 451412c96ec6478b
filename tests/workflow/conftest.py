import re

import pytest

from exmark.simulation.counts import simulate_counts


@pytest.fixture(scope="session")
def quick():
    """Settings that make a whole run take seconds."""
    return {
        "contrasts": {"cancer": {"case": ["cancer"], "control": ["healthy"]}},
        "selection": {"size": 4, "resamples": 10},
        "evaluation": {"repeats": 1, "leave_one_batch_out": False},
    }


@pytest.fixture
def matrix_config(tmp_path, quick):
    simulate_counts(24, 120, effect=2.5).write(tmp_path)
    return {"samples": "samples.tsv", "counts": "counts.tsv", **quick}


@pytest.fixture(scope="session")
def tables():
    def tables(output):
        """Every result that is a function of the inputs alone, by its path under `output`."""
        files = {str(path.relative_to(output)): path for path in output.rglob("*") if path.is_file()}
        apart = re.compile(r"(work|logs|provenance|replaced)/")
        return {name: path.read_bytes() for name, path in files.items() if not apart.match(name)}

    return tables
