import re
import subprocess
import sys
from pathlib import Path

import pytest

from exmark.config.loading import parse_config, read_config_file

ROOT = Path(__file__).resolve().parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
EXAMPLES = [
    pytest.param(example, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, example in enumerate(re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL), 1)
]


def test_the_config_reference_is_current():
    printed = subprocess.check_output([sys.executable, ROOT / "docs/config_reference.py"], text=True)
    assert printed == (ROOT / "docs/config.md").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("example", EXAMPLES)
def test_a_yaml_example_is_a_valid_config(example, tmp_path):
    (tmp_path / "config.yaml").write_text(example)
    given = read_config_file(tmp_path / "config.yaml")
    start = {} if given.keys() & {"samples", "cohorts"} else {"samples": "samples.tsv", "reference": "human"}
    assert parse_config(start | given).model_fields_set >= given.keys()
