"""A method gets its own result: from its own files, as they are now."""

import dataclasses
import functools
import sys

import pytest

from carrace_gym import benchmark, compiled, load_agent, load_plugin
from carrace_gym.benchmarking.reuse import stale_trials
from carrace_gym.benchmarking.running import trials_of
from carrace_gym.benchmarking.tasks import load_task
from carrace_gym.runtime import plugins
from tests.entries import names_in, written

TASK = dataclasses.replace(load_task("solo"), steps=100, races=4)
HELPED = "import helper\n\ndef mine(task, seed):\n    return helper.AGENT\n"
READS = """
    import json
    from pathlib import Path

    def mine(task, seed):
        import late

        here = Path(__file__).parent
        try:
            (here / "optional.txt").read_text()
        except FileNotFoundError:
            pass
        list((here / "data").glob("*.csv"))
        return json.loads((here / "settings.json").read_text())
"""


@pytest.fixture(autouse=True)
def _no_plugins(monkeypatch):
    monkeypatch.setattr(plugins, "_PLUGINS", {})


def scores(methods, folder, seeds=1):
    found = benchmark(methods, [TASK], seeds, budgets="steps", folder=folder, workers=1)
    return [run.error or run.score for run in found.runs]


def scores_of(*agents):
    return [TASK.score(load_agent(agent)) for agent in agents]


def is_stale(method, folder):
    return bool(stale_trials(trials_of(method, [TASK], [0], ["steps"]), folder))


def test_each_file_has_the_helper_beside_it_and_none_runs_in_this_process(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "helper", raising=False)
    for folder, agent in {"a": "greedy", "b": "sensible", "c": "random"}.items():
        written(tmp_path / folder / "helper.py", f"AGENT = {agent!r}")
    files = [written(tmp_path / name, HELPED) for name in ("a/first.py", "b/second.py")]
    assert scores(files, None) == scores_of("greedy", "sensible")
    assert "helper" not in sys.modules
    load_plugin(written(tmp_path / "c/plugin.py", "import helper"))
    del sys.modules["helper"]
    assert scores(files[0], None) == scores_of("greedy")


def test_a_run_is_reused_until_something_that_it_read_changes(tmp_path, capsys):
    file, runs = written(tmp_path / "mine.py", READS), tmp_path / "runs"
    written(tmp_path / "data/one.csv", "")
    written(tmp_path / "late.py", "")
    written(tmp_path / "settings.json", '"greedy"')
    assert scores(file, runs) == scores_of("greedy")
    written(tmp_path / "unread.py", "")
    assert scores(file, runs, seeds=2) == scores_of("greedy", "greedy")
    assert "Reused 1 of 2 runs" in capsys.readouterr().err

    trials = trials_of(file, [TASK], [0], ["steps"])
    for name in ("late.py", "optional.txt", "data/two.csv"):
        assert not stale_trials(trials, runs)
        written(tmp_path / name, "# edited")
        assert stale_trials(trials, runs), name
        (tmp_path / name).unlink()
        written(tmp_path / "late.py", "")
    written(tmp_path / "settings.json", '"sensible"')
    assert scores(file, runs) == scores_of("sensible")

    next(runs.glob("*seed0*.reads")).write_text("damaged")
    assert stale_trials(trials, runs)


EDITS = """
    from pathlib import Path

    def mine(task, seed):
        agent = Path(file).read_text()
        Path(file).write_text(edit(agent))
        return agent.strip()
"""


def test_an_edit_during_the_runs_mixes_no_versions(tmp_path):
    names = names_in(EDITS)
    names.update(file=written(tmp_path / "agent.txt", "greedy"), edit=lambda _: "sensible")
    assert scores(names["mine"], None, seeds=2) == scores_of("sensible", "sensible")
    names["edit"] = lambda agent: agent + " "
    with pytest.raises(ValueError, match=r"agent\.txt keeps changing"):
        scores(names["mine"], None)


NOTEBOOK = """
    TABLE = {"agent": "greedy", "run": "0123456789abcdef0123456789abcdef"}

    class Settings:
        rate = 1

    def closed_over(cell):
        def mine(task, seed, given=0, default=0):
            return TABLE["agent"] if Settings.rate + cell[0] else None
        return mine
"""


def test_an_edit_that_changes_no_file_is_noticed(tmp_path):
    def method(change=lambda names, function, cell: None, given=0):
        names, cell = names_in(NOTEBOOK), [0]
        change(names, function := names["closed_over"](cell), cell)
        return functools.partial(function, given=given)

    assert scores(method(), tmp_path) == scores_of("greedy")
    assert not is_stale(method(), tmp_path)
    assert is_stale(method(given=1), tmp_path)
    for change in (
        lambda names, function, cell: names["TABLE"].update(agent="sensible"),
        lambda names, function, cell: names["TABLE"].update(run="f" * 32),
        lambda names, function, cell: setattr(names["Settings"], "rate", 2),
        lambda names, function, cell: setattr(function, "__defaults__", (0, 1)),
        lambda names, function, cell: cell.insert(0, 1),
    ):
        assert is_stale(method(change), tmp_path)


def test_settings_with_a_users_reward_run_and_are_run_again_after_an_edit(tmp_path):
    def methods(weight):
        paid = names_in(f"def paid(before, after):\n    return {weight} * after.speed")["paid"]
        usual = {"algorithm": "fast-ppo", "n_envs": 32}
        return {"plain": usual | {"reward": paid}, "compiled": usual | {"reward": compiled(paid)}}

    def stale(weight):
        trials = trials_of(methods(weight), [task], [0], ["steps"])
        return [trial.method for trial in stale_trials(trials, tmp_path)]

    task = dataclasses.replace(TASK, steps=4096)
    found = benchmark(methods(1), [task], 1, budgets="steps", folder=tmp_path, workers=1)
    assert [(run.error, run.steps) for run in found.runs] == [(None, 4096)] * 2
    assert stale(1) == []
    assert stale(-1) == ["plain", "compiled"]


def test_a_file_that_starts_a_benchmark_as_it_is_imported_is_refused(tmp_path):
    file = written(tmp_path / "mine.py", "import carrace_gym\ncarrace_gym.benchmark(tasks='solo')")
    with pytest.raises(ValueError, match=r"cannot start a benchmark.*\(line 2\)"):
        scores(file, None)
