import dataclasses

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from carrace_gym import (
    Controller,
    RaceConfig,
    demonstrations,
    load_agent,
    load_front,
    make_family,
    merge_fronts,
    run_evolution,
)
from carrace_gym.evolve import evolution
from carrace_gym.evolve.supervised import loss_and_gradient, supervised_genome, windows, with_coach
from carrace_gym.rollout.live import Driver, LiveRace
from carrace_gym.rollout.recording import load_recording, save_recording
from carrace_gym.runs.settings import RunSettings
from carrace_gym.sim.layouts import LAYOUTS
from tests.evolve.test_evolution import SMALL, stop_at

ELMAN = make_family("elman")
GENOME = np.random.default_rng(2).normal(0, 0.8, ELMAN.genes)


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    driver = Driver("synthetic-careful", load_agent("synthetic-careful"))
    races = (
        LiveRace(RaceConfig(circuit=circuit, max_episode_steps=steps), 0, [driver]).finish()
        for circuit, steps in (("bean", 300), ("horseshoe", 410))
    )
    folder = tmp_path_factory.mktemp("races")
    return demonstrations([load_recording(save_recording(race, folder)) for race in races], 19)


def test_elman_is_a_23_8_3_recurrent_network(shown):
    assert ELMAN.genes == 23 * 8 + 8 * 8 + 9 * 3
    first, second = GENOME[:248].reshape(31, 8), GENOME[248:].reshape(9, 3)
    hidden, expected = np.zeros(8), []
    for seen in shown.observations[1]:
        hidden = np.tanh(np.r_[seen[[0, 4, 3]] * [1, np.pi, 1], seen[22:41], hidden, 1] @ first)
        steer, accelerate, brake = np.tanh(np.r_[hidden, 1] @ second)
        expected.append(np.digitize([accelerate - brake, steer], [-0.3, 0.3]) @ [3, 1])
    assert len(set(expected)) > 2
    assert np.mean(Controller(ELMAN, GENOME).replay(shown.observations)[1] == expected) > 0.99


def test_the_errors_are_mean_squared_differences_of_the_commands(shown):
    recorded = shown.actions[shown.actions >= 0]
    assert len(recorded) == 710
    steering, pedals = shown.errors([load_agent("synthetic-careful"), load_agent(lambda seen: 0)])
    assert steering.tolist() == pytest.approx([0, np.mean((recorded % 3) ** 2)])
    assert pedals.tolist() == pytest.approx([0, np.mean(recorded // 3)])

    class Wrapped:
        predict = Controller(ELMAN, GENOME).predict

    compiled, through_predict = np.transpose(shown.errors([Controller(ELMAN, GENOME), Wrapped()]))
    assert compiled.tolist() == through_predict.tolist()


def test_the_gradient_agrees_with_finite_differences(shown):
    data = windows(shown)
    expected = approx_fprime(GENOME, lambda genome: loss_and_gradient(genome, *data)[0], 1e-7)
    np.testing.assert_allclose(loss_and_gradient(GENOME, *data)[1], expected, atol=1e-4)


def test_supervised_training_comes_closer_than_any_one_action(shown):
    constant = [load_agent(lambda seen, action=action: action) for action in (1, 4, 7)]
    for trained, *others in shown.errors(
        [Controller(ELMAN, supervised_genome(shown, 0)), *constant]
    ):
        assert trained < 0.9 * min(others)


def test_a_resumed_imitation_keeps_its_demonstrations(tmp_path, monkeypatch, shown):
    settings = SMALL | {"family": "elman", "circuit": "bean", "optimiser": "nsga2-gaussian"}
    settings |= {"objectives": ["progress", "steering_error"], "supervised_seeding": True}
    with pytest.raises(ValueError, match="need recordings"):
        run_evolution(tmp_path / "none", settings)
    narrow = dataclasses.replace(
        shown, observations=shown.observations[..., :32], layout=LAYOUTS["circuit-5"]
    )
    with pytest.raises(ValueError, match="recordings have the observation of a circuit with 5"):
        run_evolution(tmp_path / "none", settings, demonstrations=narrow)
    assert not (tmp_path / "none").exists()
    run_evolution(tmp_path / "whole", settings, demonstrations=shown)
    monkeypatch.setattr(evolution, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        run_evolution(tmp_path / "broken", settings, demonstrations=shown, report=stop_at(0.5))
    run_evolution(tmp_path / "broken")
    whole, broken = ((tmp_path / name / "front.json").read_text() for name in ("whole", "broken"))
    assert whole == broken


def test_a_coach_adds_as_many_steps_of_its_own_driving(shown):
    both = with_coach(
        shown, "synthetic-aggressive", RunSettings(race={"circuit": "oval", "rangefinders": 19})
    )
    assert (both.actions >= 0).sum(axis=1).tolist() == [300, 410, 700, 700]
    coach = load_agent("synthetic-aggressive").replay(both.observations)
    assert np.array_equal(coach[2:], both.actions[2:])


def test_fronts_on_different_recordings_do_not_merge(tmp_path, shown):
    settings = SMALL | {
        "family": "elman",
        "circuit": "bean",
        "objectives": ["progress", "pedal_error"],
    }
    other = dataclasses.replace(shown, actions=shown.actions[::-1])
    for name, each in (("one", shown), ("other", other)):
        run_evolution(tmp_path / name, settings, demonstrations=each)
    with pytest.raises(ValueError, match="differ in recordings"):
        merge_fronts(map(load_front, tmp_path.iterdir()))
