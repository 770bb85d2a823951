import json
from pathlib import Path

import pytest
from PIL import Image

from baselines.publish import result
from carrace_gym.cli import main
from carrace_gym.experiments.benchmarks.learner import operations_a_step
from carrace_gym.experiments.catalogue import EXPERIMENTS
from carrace_gym.experiments.claims import near_value, sign
from carrace_gym.experiments.experiment import PAPERS
from carrace_gym.experiments.runner import Runner
from carrace_gym.stats.estimates import Estimate


def test_the_listing_covers_all_five_papers(capsys):
    assert main(["reproduce", "--json"]) == 0
    assert {each["paper"] for each in json.loads(capsys.readouterr().out)} == set(PAPERS)


def test_it_writes_tables_and_figures_and_keeps_what_is_done(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["reproduce", "habits", "decision", "--quick"]) == 0
    assert "Cannot be compared" in capsys.readouterr().out
    page = Path("results-quick/decision/README.md").read_text()
    assert all(words in page for words in ("quick form", "best pick in hindsight", "| Table 5 |"))
    with Image.open("results-quick/decision/hypervolume.png") as plot:
        assert (31, 119, 180) in {
            colour for _, colour in plot.convert("RGB").getcolors(2**24)
        }  # its line
    stored = Path("results-quick/habits/result.json")
    before = stored.stat().st_mtime_ns
    assert main(["reproduce", "habits", "--quick"]) == 0
    assert main(["reproduce", "habits", "--out", "results-quick"]) == 1
    assert "is of the quick form" in capsys.readouterr().err
    assert stored.stat().st_mtime_ns == before
    stored.unlink()
    assert main(["reproduce", "habits", "--quick"]) == 1
    assert "holds other files" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["original", "habits", "circuits"])
def test_a_committed_result_is_what_the_code_gives_today(tmp_path, name):
    found = json.dumps(EXPERIMENTS[name].measure(Runner(tmp_path)))
    # Means are summed in an order that depends on the machine.
    rounded = {"parse_float": lambda text: pytest.approx(float(text))}
    assert result(name) == json.loads(found, **rounded)


@pytest.mark.parametrize(
    ("mean", "margin", "verdict"),
    [
        (20.9, 0, "Agrees"),
        (21.1, 0, "Differs: why"),
        (18.6, 0.5, "Agrees"),
        (18.4, 0.5, "Differs: why"),
    ],
)
def test_a_verdict_follows_from_the_figures(mean, margin, verdict):
    ours = {"mean": mean, "margin": margin, "std": 1, "count": 9}
    assert near_value("", "", 20, ours, "why").verdict == verdict


@pytest.mark.parametrize(
    ("mean", "margin", "verdict"),
    [(0.2, 0.1, "Agrees"), (0.1, 0.2, "Differs"), (-0.3, 0.1, "Differs"), (0.1, 0.9, "Cannot")],
)
def test_a_sign_agrees_only_if_the_whole_interval_has_it(mean, margin, verdict):
    assert sign("", "", 0.7, Estimate(mean, margin, 1, 3), "why").verdict.startswith(verdict)


def test_the_learners_operations_are_counted_as_by_hand():
    weights = [36 * 64, 64 * 64, 64 * 10]
    forward, backward = sum(weights), sum(weights) + sum(weights[1:])
    assert operations_a_step() == 2 * (forward + 2 * (forward + backward))
