import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

from carrace_gym import (
    Controller,
    ensemble_trial,
    evaluate,
    evolve_ensemble,
    load_agent,
    make_family,
    save_agent,
)
from carrace_gym.papers.diversity import expressions
from tests.playing import drive

TREES = make_family(
    "tree", readings="circuit-5", inputs=["waypoint_angle", "other_present"], nodes=8
)
ANGLE, PRESENT = expressions.FIRST_INPUT, expressions.FIRST_INPUT + 1
RACE = {"circuit": "generated-20..29", "opponent": [None, "follower"], "races": 100}
RACE["wall_penalty"] = 0  # these members know nothing of walls


def specialist(throttle):
    return Controller(
        TREES, TREES.grammar.genome_of([throttle, [expressions.MULTIPLY, -20, ANGLE]])
    )


@pytest.fixture(scope="module")
def ensemble():
    """One member drives only when alone, and the other only in company."""
    members = [specialist([expressions.SUBTRACT, 1, PRESENT]), specialist([PRESENT])]
    return evolve_ensemble(members, "generated-0..9", races=200, wall_penalty=0)


def test_the_picker_finds_each_members_scenario(ensemble):
    rows = {row["name"]: row["score"]["mean"] for row in ensemble_trial(ensemble, **RACE)}
    assert rows["decision maker"] == pytest.approx(rows["best pick in hindsight"], rel=0.05)
    assert rows["decision maker"] > 1.4 * rows["best single member"]
    assert rows["random pick"] == pytest.approx((rows["member 0"] + rows["member 1"]) / 2)


def test_each_race_is_that_of_the_member_that_the_picker_picks(ensemble):
    family = ensemble.family
    picker, genomes = family.parts(ensemble.genome)
    picker = np.random.default_rng(3).normal(size=len(picker))
    agent = Controller(family, np.r_[picker, genomes.ravel()])
    result = evaluate(agent, **RACE)
    arguments = {"circuit": RACE["circuit"], "opponent": RACE["opponent"]}
    seen = gym.make_vec("CarRaceCircuit-v0", 100, **arguments).reset(seed=result.seeds.tolist())[0]
    (chosen,) = family.picks(picker[None], seen)
    assert len(set(chosen)) == 2
    alone = np.array([evaluate(Controller(TREES, genome), **RACE).scores for genome in genomes])
    assert np.array_equal(result.scores, alone[chosen, np.arange(100)])
    info, *_ = drive(gym.make("CarRaceCircuit-v0", **arguments), agent, int(result.seeds[0]))
    assert info["score"] == result.scores[0]


def test_it_is_an_ordinary_agent_in_a_file_and_in_another_process(ensemble, tmp_path):
    expected = evaluate(ensemble, circuit="oval", races=3).scores.tolist()
    save_agent(ensemble, tmp_path / "it.json")
    assert (
        evaluate(load_agent(tmp_path / "it.json"), circuit="oval", races=3).scores.tolist()
        == expected
    )
    code = (
        "import pickle, sys, carrace_gym; agent = pickle.load(sys.stdin.buffer); "
        "print(carrace_gym.evaluate(agent, circuit='oval', races=3).scores.tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(ensemble))
    assert printed.decode().strip() == str(expected)


def test_members_must_be_of_one_family():
    with pytest.raises(ValueError, match="one family"):
        evolve_ensemble(["circuit-ppo", "fast"], "oval")


def test_it_picks_by_physics_that_its_members_never_see():
    """Full throttle pays with a weak engine, and meets the walls with a strong one."""
    race = {"circuit": "oval", "physics": {"engine": (1, 8)}, "opponent": None, "races": 100}
    agent = evolve_ensemble(["careful", "fast"], **race)
    assert agent.family.facts[-1] == "physics_engine"
    rows = {row["name"]: row["score"]["mean"] for row in ensemble_trial(agent, **race)}
    assert rows["decision maker"] > max(rows["member 0"], rows["member 1"]) + 1
    network = evolve_ensemble(["circuit-ppo"], **race)
    assert (
        evaluate(network, **race).scores.tolist() == evaluate("circuit-ppo", **race).scores.tolist()
    )
