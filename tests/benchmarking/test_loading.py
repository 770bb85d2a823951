"""Results travel: folders that were made apart load into one table."""

import dataclasses
import json
import shutil
from pathlib import Path

import pytest

from carrace_gym import benchmark, load_benchmark
from carrace_gym.benchmarking.outcomes import Outcome, write_outcome
from carrace_gym.benchmarking.tasks import load_task
from tests.benchmarking import methods
from tests.cli.conftest import carrace  # noqa: F401
from tests.entries import written
from tests.test_samples import SAMPLES

SMALL = dataclasses.replace(load_task("solo"), steps=1000, races=8)
SOLO, DUEL = load_task("solo"), load_task("duel")


def folder_of(place, method, *tasks, **fields):
    place.mkdir(exist_ok=True)
    for task in tasks:
        run = Outcome(method, task.name, "steps", 0, 10.0, task_fields=task.plain())
        run = dataclasses.replace(run, **fields)
        write_outcome(run, place / f"{len(list(place.iterdir()))}.json")
    return place


def own(result):
    return [(run.method, run.task, run.score) for run in result.runs if not run.is_stored]


def test_two_folders_give_the_runs_figures_and_agents_that_were_made(tmp_path):
    options = {"budgets": "steps", "workers": 1, "progress": False}
    made = [
        benchmark(method, [SMALL], 2, folder=tmp_path / method.__name__, **options)
        for method in (methods.script, methods.reports)
    ]
    shutil.move(tmp_path / "reports", tmp_path / "sent")
    loaded = load_benchmark(tmp_path / "script", tmp_path / "sent")
    assert loaded.runs == made[0].runs + made[1].runs
    run = loaded.runs[-1]
    assert (run.figures, run.arrays) == (
        {"coverage": 1.5, "loss": None},
        {"weights": [[1, 2], [3, 4]]},
    )
    assert SMALL.score(run.load_agent()) == run.score
    assert loaded.to_pandas()["figures/coverage"].mean() == 1
    (note,) = loaded.notes
    assert note.startswith("solo-v0 differs from the built-in task in steps, races. So the stored")


def test_runs_of_a_task_that_differs_are_refused(tmp_path):
    easier = dataclasses.replace(SOLO, race={"physics": {"engine": 6}})
    with pytest.raises(ValueError, match=r"solo-v0 in .*b has race = .*engine"):
        load_benchmark(folder_of(tmp_path / "a", "a", SOLO), folder_of(tmp_path / "b", "b", easier))


def test_only_the_shared_tasks_count_and_the_others_are_named(tmp_path):
    first, second = folder_of(tmp_path / "a", "x", SOLO, DUEL), folder_of(tmp_path / "b", "y", DUEL)
    result = load_benchmark(first, second)
    assert own(result) == [("x", "duel-v0", 10), ("y", "duel-v0", 10)]
    assert result.notes == ["solo-v0 was not run by y."]
    assert any(run.is_stored for run in result.runs)
    with pytest.raises(ValueError, match="No task has been run by all"):
        load_benchmark(second, folder_of(tmp_path / "c", "z", SOLO))


def test_one_version_is_one_method_in_any_folders_and_others_are_ranked_apart(tmp_path):
    a, b = tmp_path / "a", tmp_path / "b"
    folder_of(a, "x", SOLO, sources={"x.py": "first"}, ended_at="1")
    folder_of(b, "x", SOLO, sources={"x.py": "first"}, seed=1, score=11.0)
    assert own(load_benchmark(a, b, a / ".." / "b")) == [("x", "solo-v0", 10), ("x", "solo-v0", 11)]
    folder_of(a, "x", SOLO, sources={"x.py": "edited"}, ended_at="2", score=20.0)
    assert own(load_benchmark(a)) == [(f"x ({a})", "solo-v0", 10), (f"x ({a}) 2", "solo-v0", 20)]


def test_a_colleagues_method_of_the_same_name_limits_the_tasks_but_an_early_trial_not(tmp_path):
    a, b = tmp_path / "a", tmp_path / "b"
    folder_of(a, "x", SOLO, sources={"x.py": "trial"}, ended_at="1")
    folder_of(a, "x", SOLO, DUEL, sources={"x.py": "final"}, ended_at="2")
    assert list(load_benchmark(a).tasks) == ["solo-v0", "duel-v0"]
    result = load_benchmark(a, folder_of(b, "x", DUEL, sources={"x.py": "theirs"}))
    assert own(result) == [(f"x ({a}) 2", "duel-v0", 10), (f"x ({b})", "duel-v0", 10)]
    assert result.notes == [f"solo-v0 was not run by x ({b})."]


def test_seeds_that_do_not_count_are_told_of(tmp_path):
    folder_of(folder_of(tmp_path, "x", SOLO, DUEL), "x", SOLO, seed=1, score=20.0)
    result = load_benchmark(tmp_path, baselines=False)
    assert result.rankings["steps"].contenders[0].scores.tolist() == [[10, 10]]
    (note,) = result.notes
    assert "x has more seeds of some tasks" in note
    assert note.endswith("only its first 1.")


def test_a_caption_names_the_suite_and_the_validation_races(tmp_path):
    folder_of(tmp_path, "x", load_task("duel", "standard").for_validation())
    assert "standard/duel-v0-validation" in load_benchmark(tmp_path, validation=True).to_latex()


def test_suites_and_validation_races_are_never_pooled(tmp_path):
    folder_of(tmp_path, "x", SOLO, SOLO.for_validation(), load_task("duel", "standard"))
    with pytest.raises(ValueError, match="several suites"):
        load_benchmark(tmp_path)
    assert list(load_benchmark(tmp_path, suite="quick").tasks) == ["solo-v0"]
    assert list(load_benchmark(tmp_path, validation=True).tasks) == ["solo-v0-validation"]


def test_an_outcome_with_no_score_is_refused_by_its_name(tmp_path):
    file = folder_of(tmp_path, "x", SOLO) / "0.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"score": None}))
    with pytest.raises(ValueError, match=r"0\.json.*either a score or an error"):
        load_benchmark(tmp_path)


def test_a_damaged_outcome_is_refused_with_the_way_on(tmp_path):
    file = folder_of(tmp_path, "x", SOLO) / "0.json"
    file.write_text(file.read_text()[:200])
    with pytest.raises(ValueError, match=r"0\.json: it is damaged.*delete the file"):
        load_benchmark(tmp_path)


def test_the_raw_division_has_no_open_run_and_the_open_one_has_all(tmp_path):
    folder_of(folder_of(tmp_path, "aided", SOLO), "bare", SOLO, division="raw")
    assert [run[0] for run in own(load_benchmark(tmp_path))] == ["aided", "bare"]
    raw = load_benchmark(tmp_path, division="raw")
    assert {run.division for run in raw.runs} == {"raw"}
    assert own(raw) == [("bare", "solo-v0", 10)]


@pytest.mark.parametrize("field", ["race", "tests", "opponents", "test_opponents", "validation"])
def test_loading_runs_no_file_that_an_outcome_names(field, tmp_path):
    code = written(tmp_path / "code.py", f"open({str(tmp_path / 'ran')!r}, 'w').close()\nf = abs")
    race = {"reward": f"{code}:f"}
    value = {"race": race, "tests": [race], "validation": {"race": race}}.get(field, [f"{code}:f"])
    fields = SOLO.plain() | {field: value}
    with pytest.raises(ValueError, match=r"code\.py"):
        load_benchmark(folder_of(tmp_path / "sent", "x", SOLO, task_fields=fields))
    assert not (tmp_path / "ran").exists()


def test_a_folder_of_each_release_loads():
    for file in SAMPLES.glob("*/benchmark-run.json"):
        stored = json.loads(file.read_text())
        expected = [(stored["method"], stored["task"], stored["score"])]
        assert own(load_benchmark(file.parent)) == expected


def test_the_command_reports_a_colleagues_runs_beside_the_baselines(carrace):  # noqa: F811
    folder_of(Path("sent"), "theirs", SOLO)
    printed = carrace("benchmark --tasks solo --beside sent")
    assert "theirs" in printed
    assert "CMA-ES" in printed
    assert "theirs has no run of duel-v0" in carrace("benchmark --tasks solo duel --beside sent")
    assert "It has solo-v0 (open)" in carrace(
        "benchmark es --suite standard --beside sent", status=1
    )
    assert "no folder with outcomes" in carrace("benchmark --beside absent", status=1)


def test_a_colleagues_failed_run_does_not_fail_the_command(carrace):  # noqa: F811
    folder_of(Path("sent"), "theirs", SOLO, score=None, error="It broke.", ended_at="9999")
    assert "It broke." in carrace("benchmark --tasks solo --beside sent")
