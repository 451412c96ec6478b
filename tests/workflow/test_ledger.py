import json

from exmark.runner.ledger import LEDGER, PlannedJob, clear_outdated


def chain(folder, names, will_run=()):
    paths = [str(folder / name) for name in names]
    return [PlannedJob(paths[:at][-1:], [paths[at]], [], name in will_run) for at, name in enumerate(names)]


def finish(folder, names):
    clear_outdated(folder, chain(folder, names, names), whole_workflow=True)
    for name in names:
        (folder / name).write_text(name)


def left(folder):
    return sorted(path.name for path in folder.iterdir() if path.is_file())


def test_a_partial_run_clears_what_was_made_from_its_outputs(tmp_path):
    finish(tmp_path, "abcd")
    clear_outdated(tmp_path, chain(tmp_path, "ab", will_run="b"), whole_workflow=False)
    assert left(tmp_path) == ["a"]


def test_a_partial_run_keeps_later_results_that_it_does_not_outdate(tmp_path):
    finish(tmp_path, "abcd")
    clear_outdated(tmp_path, chain(tmp_path, "ax", will_run="x"), whole_workflow=False)
    assert left(tmp_path) == list("abcd")
    clear_outdated(tmp_path, chain(tmp_path, "a", will_run="a"), whole_workflow=False)
    assert left(tmp_path) == []


def test_nothing_outside_the_output_folder_is_removed(tmp_path):
    output = tmp_path / "results"
    (tmp_path / "mine").write_text("")
    (output / LEDGER).parent.mkdir(parents=True)
    (output / LEDGER).write_text(json.dumps([{"inputs": [], "outputs": ["../mine", str(tmp_path / "mine"), "."]}]))
    clear_outdated(output, [PlannedJob([], [str(tmp_path / "mine")], [], True)], whole_workflow=True)
    assert left(tmp_path) == ["mine"]
