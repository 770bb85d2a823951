"""A run that begins with an agent's network."""

import numpy as np
import pytest

from carrace_gym import evaluate, load_agent, run_evolution, run_training, save_agent

BRIEF = {"steps": 512, "n_envs": 8, "curve_points": 1, "curve_races": 2, "opponents": ["solo"]}


@pytest.mark.parametrize(
    ("algorithm", "name", "race"),
    [
        ("fast-ppo", "champion", {}),
        ("fast-ppo", "continuous", {"actions": "continuous"}),
        ("fast-ppo", "racer", {"circuit": "oval"}),
        ("ppo", "champion", {}),
        ("dqn", "dqn", {}),
    ],
)
def test_the_run_begins_with_the_agents_own_network(tmp_path, algorithm, name, race):
    settings = BRIEF | race | {"algorithm": algorithm, "start_from": name, "learning_rate": 0}
    agent, start = run_training(tmp_path, settings), load_agent(name)
    assert agent.family == start.family
    assert np.array_equal(agent.genome, start.genome)


def test_the_default_settings_keep_the_agents_skill(tmp_path):
    agent = run_training(tmp_path, {"start_from": "ppo", "steps": 1_000_000, "curve_points": 1})
    before, after = (evaluate(each, races=200).score.mean for each in ("ppo", agent))
    assert not np.array_equal(agent.genome, load_agent("ppo").genome)
    assert after > before - 0.5


def test_only_the_network_of_a_helped_agent_is_taken_and_the_run_keeps_a_copy(tmp_path):
    save_agent(load_agent("racer", family="rescued"), file := tmp_path / "helped.json")
    agent = run_training(tmp_path / "run", BRIEF | {"circuit": "oval", "start_from": str(file)})
    file.unlink()
    assert agent.family.name == "mlp"
    (copy,) = (tmp_path / "run/inputs").glob("*/helped.json")
    assert load_agent(copy).family.name == "rescued"


def test_evolution_takes_the_family_from_the_agent(tmp_path):
    settings = {"start_from": "ppo", "generations": 1, "races": 1}
    agent = run_evolution(
        tmp_path, settings | {"selection_races": 2, "curve_points": 1, "curve_races": 2}
    )
    assert agent.family == load_agent("ppo").family
    assert evaluate(agent, races=20).score.mean > 15  # a new network scores about 0


def test_evolution_gives_the_agent_back_if_its_search_does_worse(tmp_path):
    settings = {"start_from": "behavior", "generations": 1, "selection_races": 40}
    wild = {"optimiser": "cma", "optimiser_settings": {"step": 30, "population": 8}}
    agent = run_evolution(tmp_path, settings | wild | {"curve_points": 1, "curve_races": 2})
    assert np.array_equal(agent.genome, load_agent("behavior").genome)


def test_evolution_refuses_to_start_from_a_script(tmp_path):
    with pytest.raises(ValueError, match="greedy: it has no genes"):
        run_evolution(tmp_path, {"start_from": "greedy"})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"start_from": "sensible"}, "no plain network"),
        ({"start_from": "racer"}, "another observation"),
        ({"start_from": "continuous"}, "set actions to 'continuous'"),
        ({"start_from": "champion", "hidden": [8]}, r"set it to \[128, 128\]"),
    ],
)
def test_an_agent_that_does_not_fit_is_refused_before_anything_is_written(
    tmp_path, change, message
):
    with pytest.raises(ValueError, match=message):
        run_training(tmp_path / "run", BRIEF | change)
    assert not (tmp_path / "run").exists()
