import numpy as np
import pandas as pd
import pytest

from exmark.assays.reads.lengths import write_read_lengths
from exmark.assays.small_rna.library_qc import lane_difference, write_library_qc
from exmark.assays.small_rna.reads.account import Account, Lane
from exmark.cohort.tables.results import read_result

RNG = np.random.default_rng(0)
PEOPLE = np.exp(RNG.normal(6, 1.8, 300) + RNG.normal(0, 0.3, (30, 300)))


def top_inserts(person, reads):
    counts = pd.Series(RNG.multinomial(reads, person / person.sum())).rename(str)
    return counts[counts > 0].nlargest(100).to_dict()


@pytest.mark.parametrize("reads", [30, 2_000, 10**6])
def test_lanes_of_one_library_agree_at_any_depth(reads):
    assert max(lane_difference(top_inserts(person, reads), top_inserts(person, 10**6)) for person in PEOPLE) < 0.02


def test_figures_warnings_and_failures(tmp_path):
    def account(name, dimers, people):
        lanes = [Lane("", "", 1000 // len(people), top_inserts(PEOPLE[person], 10**5)) for person in people]
        lengths = {22: 300, 30: 700 - dimers} if people else {}
        Account(name, "truseq", "", "", [], {"adapter_dimer": dimers}, 2, 0, lengths, lanes).save(tmp_path / name)
        return Account.load(tmp_path / name)

    accounts = [account("sound", 0, [0, 0]), account("swapped", 0, [1, 9]), account("dimers", 600, [2])]
    accounts += [account("foreign", 0, [3]), account("empty", 0, [])]
    write_library_qc(tmp_path / "qc", accounts, [{"miRNA": reads} for reads in (800, 800, 400, 0, 0)], [8] * 5)
    table = read_result(tmp_path / "qc", ["warning", "failure"]).set_index("sample")
    assert table["median_length"].tolist()[:3] == [30, 30, 22]
    assert table["mapped_share"].tolist()[:4] == table["share_miRNA"].tolist()[:4] == [0.8, 0.8, 1, 0]
    assert table.loc["sound", ["chance_share", "warning"]].tolist() == [0.01, ""]
    assert table.loc["swapped", "warning"].startswith("lanes disagree")
    assert table.loc["dimers", "warning"] == "adapter dimers: 60% of reads, over 30%"
    assert table["failure"].tolist() == ["", "", "", "none of its 1,000 reads fits the reference", "it has no reads"]
    write_read_lengths(tmp_path / "lengths", {one.sample: one.lengths for one in accounts[2::2]})
    assert (tmp_path / "lengths").read_text() == "sample\t22\t30\ndimers\t300\t100\nempty\t0\t0\n"
