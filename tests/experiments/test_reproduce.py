import json
from pathlib import Path

import pytest
from PIL import Image

from baselines.publish import result
from carrace_gym.cli import main
from carrace_gym.experiments.catalogue import experiment_named
from carrace_gym.experiments.runner import Runner
from carrace_gym.experiments.timing.learner import operations_a_step
from carrace_gym.runs.recipes import read_variants


def test_the_listing_covers_all_five_papers(capsys):
    assert main(["reproduce", "--json"]) == 0
    titles = {each["paper"] for each in json.loads(capsys.readouterr().out)}
    authors = sorted(title.split(",")[0] for title in titles)
    assert authors == [
        "Agapitos et al.",
        "Finley",
        "Tan",
        "Tan",
        "This project",
        "van Hoorn et al.",
    ]


def test_it_writes_tables_and_figures_and_keeps_what_is_done(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["reproduce", "habits", "--quick"]) == 0
    assert "Cannot be compared" in capsys.readouterr().out
    page = Path("results-quick/habits/README.md").read_text(encoding="utf-8")
    assert all(words in page for words in ("quick form", "humanlike", "| Table 6.8 |"))
    with Image.open("results-quick/habits/habits.png") as plot:
        assert len(plot.convert("L").getcolors()) > 20
    stored = Path("results-quick/habits/result.json")
    before = stored.stat().st_mtime_ns
    assert main(["reproduce", "habits", "--quick"]) == 0
    assert main(["reproduce", "habits", "--out", "results-quick"]) == 1
    assert "is of the quick form" in capsys.readouterr().err
    assert stored.stat().st_mtime_ns == before
    stored.write_text(stored.read_text().replace('"edition": 2', '"edition": 1'))
    assert main(["reproduce", "habits", "--quick"]) == 1
    assert "measured in another way" in capsys.readouterr().err
    stored.unlink()
    assert main(["reproduce", "habits", "--quick"]) == 1
    assert "holds other files" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["original", "habits", "circuits"])
def test_a_committed_result_is_what_the_code_gives_today(tmp_path, name):
    found = json.dumps(experiment_named(name).measure(Runner(tmp_path)))
    # Means are summed in an order that depends on the machine.
    rounded = {"parse_float": lambda text: pytest.approx(float(text))}
    assert result(name) == json.loads(found, **rounded)


def test_the_learners_operations_are_counted_as_by_hand():
    weights = [36 * 64, 64 * 64, 64 * 10]
    forward, backward = sum(weights), sum(weights) + sum(weights[1:])
    assert operations_a_step() == 2 * (forward + 2 * (forward + backward))


def test_a_variant_keeps_the_shared_settings_of_a_table_that_it_changes():
    settings = read_variants("indices")["crossover 2, mutation 100"]["optimiser_settings"]
    assert (settings["population"], settings["crossover_index"]) == (50, 2)
