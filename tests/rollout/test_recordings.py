import json

import gymnasium as gym
import minari
import numpy as np
import pytest

from carrace_gym import RaceConfig, load_agent, load_recording
from carrace_gym.human.datasets import export_minari
from carrace_gym.rollout.live import Driver, LiveRace
from carrace_gym.rollout.recording import load_recordings, save_recording
from carrace_gym.sim.presets import ENVS
from tests.playing import assert_same, play, some_actions

COURSES = [
    RaceConfig(),
    RaceConfig(
        rules="ring",
        waypoints=[[50, 60.1], [300, 200]],
        max_episode_steps=300,
        **ENVS["CarRaceNoisy-v0"],
    ),
    RaceConfig(reaction_delay=3, key_hold=2, seat="random", max_episode_steps=300),
    RaceConfig(circuit=["oval", "bean"], seat=1, max_episode_steps=50),
    RaceConfig(circuit="bean", obstacles=(4, 6), scattered_starts=True, max_episode_steps=50),
    RaceConfig(
        circuit=[[0, 0, 6, 6], [90, 0, 6, 6], [90, 70, 5, 7], [0, 70, 6, 6]],
        noise=0.1,
        max_episode_steps=200,
    ),
]


def raced(course=COURSES[0], opponent="rival", seed=7):
    rivals = [Driver(opponent, load_agent(opponent))] if opponent else []
    race = LiveRace(course, seed, [Driver("keys", human=True), *rivals])
    for action in some_actions(course.max_episode_steps):
        race.step([action])
    return race


@pytest.mark.parametrize("course", COURSES)
@pytest.mark.parametrize("opponent", [None, "random"])
def test_a_recording_replays_exactly_as_the_env_ran_it(tmp_path, course, opponent):
    path = save_recording(raced(course, opponent), tmp_path)
    stored = json.loads(path.read_text())
    assert stored["drivers"][0]["actions"] == "".join(map(str, some_actions(course.steps)))
    assert path.stat().st_size < 3000
    recording = load_recording(path)
    env = gym.make("CarRace-v0", opponent=opponent, reward="score", config=course)
    first, _ = env.reset(seed=7)
    observations, rewards, _ = play(env, some_actions(course.max_episode_steps))
    episode = recording.episode()
    assert_same([episode.observations, episode.rewards], [[first, *observations], rewards])
    assert_same(recording.replay().finish().rollout.cars()[0], env.unwrapped.cars)


def test_a_folder_keeps_every_race_in_order(tmp_path):
    paths = [
        save_recording(raced(RaceConfig(max_episode_steps=1), seed=n), tmp_path) for n in range(20)
    ]
    assert [each.seed for each in load_recordings([tmp_path, paths[3]])] == list(range(20))
    (tmp_path / "empty").mkdir()
    with pytest.raises(FileNotFoundError, match="no recordings"):
        load_recordings([tmp_path / "empty"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 8}, "has been changed"),
        ({"scores": [99, 0]}, "has been changed"),
        ({"seed": "x"}, "whole number"),
        ({"format_version": 3}, "Upgrade"),
        ({"env_version": "v9"}, "env version"),
        ({"drivers": []}, "1 to 2 drivers"),
        ({"drivers": [{"name": "a", "human": True, "actions": "9" * 1000}]}, "1000 digits"),
        ({"settings": {"max_episode_steps": 10**12}}, "from 1 to 100000"),
        ({"settings": {"waypoints": "some/file.csv"}}, "rows of numbers"),
    ],
)
def test_a_damaged_recording_is_refused(tmp_path, change, message):
    path = save_recording(raced(), tmp_path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ValueError, match=message):
        load_recording(path)


def test_minari_loads_the_export_and_its_env_repeats_the_episodes(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    for seed in (1, 2):
        save_recording(raced(COURSES[1], seed=seed), tmp_path)
    export_minari(load_recordings([tmp_path]), "carrace/test-v0")
    dataset = minari.load_dataset("carrace/test-v0")
    assert (dataset.total_episodes, dataset.total_steps) == (2, 600)
    env = dataset.recover_environment()
    for episode, facts in zip(dataset, dataset.storage.get_episode_metadata([0, 1]), strict=True):
        env.reset(seed=int(facts["seed"]))
        expected = episode.observations[1:], episode.rewards, episode.truncations
        assert_same(play(env, episode.actions), expected)
        assert not np.any(episode.terminations)
    with pytest.raises(FileExistsError):
        export_minari(load_recordings([tmp_path]), "carrace/test-v0")
    with pytest.raises(ValueError, match="looks like"):
        export_minari(load_recordings([tmp_path]), "../outside-v0")
    save_recording(raced(opponent=None), tmp_path)
    assert export_minari(load_recordings([tmp_path]), "mixed-v0").env_spec is None
