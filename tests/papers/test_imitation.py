import dataclasses

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from carrace_gym import (
    Controller,
    RaceConfig,
    demonstrations,
    imitate,
    load_agent,
    load_circuit,
    load_front,
    make_family,
    merge_fronts,
    run_evolution,
)
from carrace_gym.evaluation.demonstrations import Demonstrations
from carrace_gym.papers.imitation.laps import lap_profile
from carrace_gym.papers.imitation.supervised import loss_and_gradient, supervised_genome, windows
from carrace_gym.rollout.live import Driver, LiveRace
from carrace_gym.rollout.recording import load_recording, save_recording
from carrace_gym.runs import loop
from carrace_gym.sim.observation.layouts import USUAL_LAYOUTS
from tests.evolve.test_evolution import SMALL, stop_at

ELMAN = make_family("elman")
GENOME = np.random.default_rng(2).normal(0, 0.8, ELMAN.genes)


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    driver = Driver("follower:pace=0.75:slack=0.08", load_agent("follower:pace=0.75:slack=0.08"))
    races = (
        LiveRace(RaceConfig(circuit=circuit, max_episode_steps=steps), 0, [driver]).finish()
        for circuit, steps in (("bean", 300), ("horseshoe", 410))
    )
    folder = tmp_path_factory.mktemp("races")
    return demonstrations([load_recording(save_recording(race, folder)) for race in races], 19)


def test_elman_is_a_23_8_3_recurrent_network(shown):
    assert ELMAN.genes == 23 * 8 + 8 * 8 + 9 * 3
    first, second = GENOME[:248].reshape(31, 8), GENOME[248:].reshape(9, 3)
    hidden, expected, outputs = np.zeros(8), [], []
    for seen in shown.observations[1]:
        hidden = np.tanh(np.r_[seen[[0, 4, 3]] * [1, np.pi, 1], seen[22:41], hidden, 1] @ first)
        steer, accelerate, brake = np.tanh(np.r_[hidden, 1] @ second)
        outputs.append((steer, accelerate, brake))
        expected.append(np.digitize([accelerate - brake, steer], [-0.3, 0.3]) @ [3, 1])
    assert len(set(expected)) > 2
    last = dataclasses.replace(
        shown, observations=shown.observations[1:], actions=shown.actions[1:]
    )
    drive, steer = divmod(last.actions[0], 3)
    squares = ((outputs - np.c_[steer - 1, drive == 2, drive == 0]) ** 2).mean(axis=0)
    errors = np.ravel(last.errors([Controller(ELMAN, GENOME)]))
    assert errors == pytest.approx([squares[0], squares[1:].sum()], rel=0.01)
    assert np.mean(Controller(ELMAN, GENOME).replay(shown.observations)[1] == expected) > 0.99


def test_the_errors_are_mean_squared_differences_of_the_commands(shown):
    recorded = shown.actions[shown.actions >= 0]
    assert len(recorded) == 710
    steering, pedals = shown.errors(
        [load_agent("follower:pace=0.75:slack=0.08"), load_agent(lambda seen: 0)]
    )
    assert steering.tolist() == pytest.approx([0, np.mean((recorded % 3) ** 2)])
    assert pedals.tolist() == pytest.approx([0, np.mean(recorded // 3)])

    class Wrapped:
        predict = load_agent("follower:pace=1.25").predict

    compiled, through_predict = np.transpose(shown.errors(["follower:pace=1.25", Wrapped()]))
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
        shown, observations=shown.observations[..., :32], layout=USUAL_LAYOUTS[1]
    )
    with pytest.raises(ValueError, match="recordings have the observation of a circuit with 5"):
        run_evolution(tmp_path / "none", settings, demonstrations=narrow)
    assert not (tmp_path / "none").exists()
    run_evolution(tmp_path / "whole", settings, demonstrations=shown)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        run_evolution(tmp_path / "broken", settings, demonstrations=shown, report=stop_at(0.5))
    run_evolution(tmp_path / "broken")
    whole, broken = ((tmp_path / name / "front.json").read_text() for name in ("whole", "broken"))
    assert whole == broken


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


def test_a_lap_profile_shows_a_slower_car_and_another_line():
    def lap(name):
        return lap_profile(
            LiveRace(RaceConfig(circuit="oval"), 0, [Driver(name, load_agent(name))])
        )

    usual, slow, cutting = map(lap, ("follower", "follower:pace=0.6", "fast"))
    metres = load_circuit("oval").length * 0.2
    assert metres / slow.seconds * 3.6 == pytest.approx(slow.speed.mean(), rel=0.1)
    assert usual.gaps(usual) == (0, 0)
    assert usual.gaps(slow)[0] < usual.gaps(cutting)[0] / 2
    assert usual.gaps(slow)[1] == pytest.approx((usual.speed - slow.speed).mean(), rel=0.05)


def test_continuous_driving_is_fitted_as_it_is_and_not_by_its_nearest_keys(tmp_path):
    def gentle(seen):  # never far enough to press a steering key
        return 0.3 if seen.speed < 2 else -0.1, float(np.clip(-seen.waypoint_angle, -0.45, 0.45))

    config = RaceConfig(circuit="oval", actions="continuous", max_episode_steps=300)
    race = LiveRace(config, 0, [Driver("gentle", load_agent(gentle))]).finish()
    recordings = [load_recording(save_recording(race, tmp_path))]
    shown, steering = demonstrations(recordings, 19), np.array(race.actions[0])[:, 1]
    own, straight = shown.errors([load_agent(gentle), load_agent(lambda seen: 7)])[0]
    assert (own, straight) == pytest.approx((0, np.mean(steering**2)))

    small = {"generations": 2, "optimiser_settings": {"population": 8}, "selection_races": 2}
    made = imitate(recordings, tmp_path / "run", small | {"curve_points": 1})
    assert made.agent.family.continuous
    assert "No member" not in str(made)  # so slow a player is easy to keep up with
    assert shown.errors([Controller(ELMAN, supervised_genome(shown, 0))])[0][0] < straight / 2
    kept = Demonstrations.load(tmp_path / "run" / "demonstrations.npz", shown.layout)
    assert np.array_equal(kept.commands, shown.commands)
    sticks = made.agent.replay_sticks(shown.observations)
    outputs = made.agent.family.commands(made.agent.genome, shown.observations)
    assert np.array_equal(sticks[..., 1], outputs[..., 0])


def test_it_says_when_no_member_keeps_up_with_the_player(tmp_path):
    config = RaceConfig(circuit="oval", max_episode_steps=300)
    race = LiveRace(config, 0, [Driver("follower", load_agent("follower"))]).finish()
    recording = load_recording(save_recording(race, tmp_path))
    small = {"generations": 1, "optimiser_settings": {"population": 4}, "selection_races": 2}
    # In 20 steps from rest, no car reaches the mean pace that the player had over 300.
    settings = small | {"curve_points": 1, "max_episode_steps": 20}
    made = imitate([recording], tmp_path / "run", settings)
    assert made.results["score"]["mean"] / 20 < 0.9 * recording.progress[0] / 300
    assert not made.results["kept_progress"]
    assert "No member of the front kept 90%" in str(made)
