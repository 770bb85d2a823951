import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import trim_mean

from baselines.benchmark import plateau
from baselines.publish import ROOT
from carrace_gym import Benchmark, benchmark
from carrace_gym.benchmarking.methods import BASELINES
from carrace_gym.benchmarking.outcomes import Outcome
from carrace_gym.benchmarking.storage import stored_outcomes
from carrace_gym.benchmarking.tasks import load_task
from tests.cli.conftest import carrace  # noqa: F401
from tests.entries import written

METHOD = """
    from pathlib import Path

    def mine(task, seed):
        with Path(__file__).with_name("calls").open("a") as calls:
            calls.write(str(seed))
        return "greedy"
"""
ODD = "=SUM(1) <b>50% & $x_1$"


def test_the_rows_give_the_ranking():
    result = benchmark(tasks=["solo", "duel"], budgets="steps")
    frame = result.to_pandas()
    assert list(frame)[:7] == ["method", "task", "seed", "score", "normalised", "steps", "seconds"]
    own = frame[frame.method == "CMA-ES"]
    assert result.iqm("cma-es").value == pytest.approx(trim_mean(own.normalised, 0.25))
    solo = own[own.task == "solo-v0"]
    assert np.allclose(solo.normalised, (solo.score - 0.1).clip(0) / (28.36 - 0.1))
    order = frame.groupby("method").normalised.apply(trim_mean, 0.25).sort_values(ascending=False)
    assert [row[0] for row in result.tables()[0].rows][: len(order)] == list(order.index)
    assert result.improvement("fast-ppo", "random-search").low > 0.9


def test_the_results_page_says_which_baselines_standardise_their_inputs():
    page = (ROOT / "docs/results/benchmark.md").read_text(encoding="utf-8")
    assert BASELINES["cma-es"].settings["standardised_inputs"]
    assert "CMA-ES, the evolution strategy and random search have `standardised_inputs`" in page


def test_the_results_page_says_of_the_plateau_what_its_runs_show():
    found = json.loads(plateau.RECORD.read_bytes())
    assert {name: len(runs) for name, runs in found.items()} == {
        name: seeds for name, (_, seeds) in plateau.VARIANTS.items()
    }
    raw = {name: runs for name, runs in found.items() if "symmetric" not in name}
    good = [name for name, runs in raw.items() if np.mean([run["score"] for run in runs]) > 22]
    assert good == ["The recipe, as the best of several short runs"]
    assert all(run["score"] < 23 for runs in raw.values() for run in runs if run["reverse"] > 0.1)
    assert all(run["reverse"] > 0.1 for run in raw["The recipe, begun in reverse"])


def test_no_honest_run_ranks_below_a_crash():
    task = load_task("circuits")
    honest = [run for run in stored_outcomes([task]) if run.budget == "steps" and not run.error]
    crashes = [Outcome("crash", task.name, "steps", seed, error="oops") for seed in range(3)]
    result = Benchmark(crashes + honest, [task])
    assert min(run.score for run in honest) < -100
    assert min(row["normalised"] for row in result.rows()) == result.iqm("crash").value == 0
    *others, last = (each.name for each in result.rankings["steps"].contenders)
    assert (others[-1], last) == ("A2C (SB3)", "crash")
    assert result.iqm(others[-1]).value == 0  # a tie, which the crash loses
    assert {result.improvement("crash", other).value for other in others} == {0}


def test_latex_takes_no_name_for_an_option_and_has_only_signs_that_it_knows():
    names = ["[a]", "*b", "(μ+λ)-ES", "进化"]
    runs = [Outcome(name, "solo-v0", "steps", 0, 10.0 - at) for at, name in enumerate(names)]
    lines = Benchmark(runs, [load_task("solo")]).to_latex().splitlines()
    written = [line.split(" & ")[0] for line in lines if " & " in line][1:5]
    assert written == ["{}[a]", "{}*b", r"{}($\mu$+$\lambda$)-ES", "{}[U+8FDB][U+5316]"]


def test_a_name_stays_text_in_every_file(tmp_path):
    runs = [Outcome(ODD, "solo-v0", "steps", seed, 10.0 + seed) for seed in range(3)]
    result = Benchmark(runs, [load_task("solo")])
    for name in ("a.html", "a.pdf"):
        result.save(tmp_path / name)
    assert "<b>50" not in (tmp_path / "a.html").read_text(encoding="utf-8")
    assert b"/Count 4" in (tmp_path / "a.pdf").read_bytes()
    assert next(csv.DictReader(io.StringIO(result.to_csv())))["method"] == f"'{ODD}"
    assert r"50\% \& \$x\_1\$" in result.to_latex()
    assert "<b>" not in result.to_latex()
    with pytest.raises(FileExistsError):
        result.save(tmp_path / "a.html")


def test_the_base_install_runs_it_and_carries_on_unless_the_method_has_changed(tmp_path):
    for name in ("torch", "stable_baselines3", "matplotlib", "pandas", "neat"):
        written(tmp_path / "missing" / f"{name}.py", f"raise ModuleNotFoundError(name={name!r})")

    def run(*words):
        command = [sys.executable, "-m", "carrace_gym", "benchmark", *words]
        command += ["--tasks", "solo", "--budget", "steps", "--workers", "1"]
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "missing")}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    written(tmp_path / "mine.py", METHOD)
    first = run("mine.py", "--seeds", "1")
    assert first.returncode == 0, first.stderr
    assert "mine " in first.stdout
    assert "PPO (SB3)" in first.stdout
    assert "No report.html: matplotlib is not installed" in first.stderr
    assert len((tmp_path / "runs/benchmark/runs.csv").read_text().splitlines()) == 1 + 1 + 100
    run("mine.py", "--seeds", "2")
    written(tmp_path / "mine.py", METHOD.replace("greedy", "sensible"))
    run("mine.py", "--seeds", "1")
    assert (tmp_path / "calls").read_text() == "010"
    (line,) = run("ppo").stderr.splitlines()
    assert "'learn' extra" in line


def test_the_command_replaces_no_file_of_the_users(carrace):  # noqa: F811
    Path("report.html").write_text("mine")
    assert "exists already" in carrace("benchmark --out .", status=1)
    written("empty.py", "def drive(seen): return 7")
    assert "has no method" in carrace("benchmark empty.py", status=1)
