"""What the pages and the bundled files say of how a result came about."""

import re

import pytest

from baselines.publish import ROOT, result, with_tables
from baselines.rebuild import with_rescue
from carrace_gym import Controller, compare, evaluate, load_agent
from carrace_gym.experiments.catalogue import experiment_named
from carrace_gym.experiments.runner import Runner
from carrace_gym.runs.recipes import read_recipe
from carrace_gym.stats.estimates import estimate


def test_racers_record_has_its_training_and_then_the_step_that_added_the_script():
    racer, network = load_agent("racer"), load_agent("racer", family="mlp")
    training = {name: value for name, value in racer.made.items() if name != "after_training"}
    assert "rescued" not in training["settings"]["model"]
    assert read_recipe("builtin:racer")["model"].items() <= training["settings"]["model"].items()
    again = with_rescue(Controller(network.family, network.genome, training))
    assert again.family == racer.family
    assert again.made["after_training"]["step"] == racer.made["after_training"]["step"]


@pytest.mark.parametrize("page", ["results/scores.md", "papers/imitation.md"])
def test_each_published_table_that_has_racer_says_that_a_script_helps_it(page):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    tables = re.findall(r"<!-- table.*?<!-- end -->", text, re.DOTALL)
    with_racer = [each for each in tables if re.search("racer|chattering|overtaking", each)]
    assert len(with_racer) >= 4
    assert all("A script helps `racer`" in each for each in with_racer)


def test_so_do_the_table_and_the_picture_that_an_experiment_writes(tmp_path, monkeypatch):
    experiment = experiment_named("fastest-laps")
    monkeypatch.setattr(experiment, "measure", lambda _: {"oval": result("fastest-laps")["oval"]})
    experiment.run(Runner(tmp_path), tmp_path)
    table, picture = (tmp_path / "README.md").read_text(encoding="utf-8").split("![racing-line]")
    assert "A script helps `racer`" in table
    assert "A script helps `racer`" in picture


def test_the_papers_page_shows_that_histo1_is_unsettled_on_the_added_seeds():
    runs = result("noise")["fronts"]["histo1"]
    plain, noisy = (own[6:] for own in runs.values() if len(own) == 16)
    gain = estimate(
        [b["hypervolume"] - a["hypervolume"] for a, b in zip(plain, noisy, strict=True)]
    )
    row = f"| {gain} | Not enough evidence |"
    assert row in with_tables("<!-- table added-seeds --><!-- end -->")
    assert row in (ROOT / "docs/papers/index.md").read_text(encoding="utf-8")


def test_a_users_own_tables_say_that_a_script_helps_racer_and_not_its_network():
    race = {"races": 2, "circuit": "oval", "max_episode_steps": 5}
    results = evaluate("racer", **race), compare(["racer", "follower"], **race)
    assert all("Helped by a script: racer (" in each.tables()[0].note for each in results)
    assert not evaluate(load_agent("racer", family="mlp"), **race).provenance.helped
