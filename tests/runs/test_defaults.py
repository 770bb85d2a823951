"""What a verb does with no options, and with settings that are wrong or have moved."""

import json
import re
import tomllib
from pathlib import Path

import pytest

from carrace_gym import evaluate
from carrace_gym.evolve.settings import evolution_from
from carrace_gym.io import migrations
from carrace_gym.learn.fast.learner import fast_ppo_settings
from carrace_gym.learn.settings import training_from
from carrace_gym.reports.curves import Curve
from carrace_gym.reports.plots import curve_plot
from carrace_gym.runs.recipes import read_recipe
from carrace_gym.stats.estimates import estimate

ROOT = Path(__file__).parents[2]


def test_the_defaults_are_the_best_recipes_on_the_envs_own_reward():
    training, evolution = training_from({}), evolution_from({})
    assert (training.algorithm, training.config.function("reward").name) == ("fast-ppo", "dense")
    assert training_from({"algorithm": "ppo"}).symmetric
    assert (evolution.family, evolution.optimiser) == ("tactical", "cma")
    thesis = evolution_from(read_recipe("builtin:thesis-neural"))
    assert (thesis.family, thesis.optimiser) == ("neural", "plus")


def test_the_bundled_a2c_is_no_worse_than_a2c_with_no_arguments():
    stock = json.loads((ROOT / "baselines/results/untuned.json").read_text())["result"]
    assert evaluate("a2c").score.mean > max(run["score"] for run in stock["CarRace-v0"]["A2C"])


def test_the_base_install_evolves_and_tensorboard_works_with_numpy_2():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert any(each.startswith("cma>=") for each in project["dependencies"])
    (floor,) = re.findall(r"tensorboard>=2\.(\d+)", str(project["optional-dependencies"]))
    assert int(floor) >= 18


def test_the_cluster_guides_commands_need_tls_and_name_their_ports():
    text = (ROOT / "docs/guides/scale-out.md").read_text().replace("\\\n", "")
    workers = re.findall(r"^(?:srun )?dask worker .*", text, re.MULTILINE)
    assert len(workers) == 2
    assert all(
        "--worker-port" in line and re.search("--nanny-port|--no-nanny", line) for line in workers
    )
    assert "DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True" in text
    assert "tcp://" not in text


def test_a_setting_that_has_moved_says_where_to():
    with pytest.raises(ValueError, match="now called waypoints"):
        training_from({"track": "track-1"})
    with pytest.raises(ValueError, match="overtaking:crawl_cost="):
        fast_ppo_settings(training_from({"model": {"crawl_cost": 1}}))


def test_a_stored_runs_own_changes_to_the_reward_become_its_reward():
    stored = {
        "algorithm": "fast-ppo",
        "reward": "shaped",
        "opponents": ["sb3-champion", "synthetic-careful"],
    }
    field = migrations.run_settings(stored | {"model": {"points_from": 0.4}})
    assert field["reward"] == {
        "function": "champion",
        "per_pixel": 1 / 200,
        "points_from": 0.4,
        "opponent_point_cost": 0,
    }
    assert field["opponents"][0] == "champion"
    on_circuit = stored | {
        "circuit": ["oval"],
        "opponents": ["synthetic-careful"],
        "model": {"place_bonus": 3},
    }
    training = training_from(migrations.run_settings(on_circuit))
    assert training.reward_at(0.1).all_settings(2) == {
        **{"crawl_cost": 0, "car_contact_cost": 0, "place_bonus": 3, "wall_step_cost": 0.1},
        **{"opponent_point_cost": 0, "penalties_from": 0.5, "training_done": 0.1},
    }
    assert training.fixed_opponents()["synthetic-careful"].family.pace == 0.75


def test_a_recipe_of_nested_brackets_is_refused(tmp_path):
    (tmp_path / "deep.toml").write_text("hidden = " + "[" * 5000 + "]" * 5000)
    with pytest.raises(ValueError, match="nested too deeply"):
        read_recipe(tmp_path / "deep.toml")


def test_an_interval_keeps_to_what_a_score_can_be_and_a_plot_shows_all_of_it():
    found = estimate([0.1, 0.3, 8.9], least=0)
    assert (str(found), found.interval[0]) == ("3.10 (0 to 15.58)", 0)
    for least, lowest in ((0, 0), (None, -9)):
        curve = Curve("mine", [0, 1, 2], [1, 2], [1, 2], [3, 5], [12, 20 * (least == 0)], least)
        axes = curve_plot([curve], "solo").axes[0]
        band = axes.collections[0].get_paths()[0].vertices[:, 1]
        assert axes.get_ylim()[0] <= band.min() == lowest
        assert band.max() <= axes.get_ylim()[1]
