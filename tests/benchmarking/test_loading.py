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
    assert (run.figures, run.arrays) == ({"coverage": 1.5}, {"weights": [[1, 2], [3, 4]]})
    assert SMALL.score(run.load_agent()) == run.score
    assert loaded.to_pandas()["figures/coverage"].mean() == 1
    assert loaded.notes == ["solo-v0 differs from the built-in task in steps, races."]
    assert "The stored baselines do not apply" in str(loaded)


def test_runs_of_a_task_that_differs_are_refused(tmp_path):
    easier = dataclasses.replace(SOLO, race={"physics": {"engine": 6}})
    with pytest.raises(ValueError, match="solo-v0 that differs in race"):
        load_benchmark(folder_of(tmp_path / "a", "a", SOLO), folder_of(tmp_path / "b", "b", easier))


def test_only_the_shared_tasks_count_and_a_shared_name_gets_its_folder(tmp_path):
    first, second = folder_of(tmp_path / "a", "x", SOLO, DUEL), folder_of(tmp_path / "b", "x", DUEL)
    result = load_benchmark(first, second)
    assert own(result) == [(f"x ({each})", "duel-v0", 10) for each in (first, second)]
    assert any(run.is_stored for run in result.runs)
    with pytest.raises(ValueError, match="No task has been run by all"):
        load_benchmark(second, folder_of(tmp_path / "c", "y", SOLO))


def test_the_runs_of_a_methods_earlier_version_are_left_out(tmp_path):
    folder_of(tmp_path, "x", SOLO, DUEL, sources={"x.py": "old"}, ended_at="1")
    folder_of(tmp_path, "x", SOLO, sources={"x.py": "new"}, ended_at="2", score=20.0)
    assert own(load_benchmark(tmp_path)) == [("x", "solo-v0", 20)]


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
    printed = carrace("benchmark --beside sent")
    assert "theirs" in printed
    assert "CMA-ES" in printed
    assert "no folder with outcomes" in carrace("benchmark --beside absent", status=1)
