"""A user's functions and learner in runs and sweeps, and in the agents that come from them."""

import json
import shutil
from pathlib import Path

import gymnasium as gym
import numba
import numpy as np
import pytest
from stable_baselines3 import PPO

import carrace_gym
from carrace_gym import (
    compiled,
    evaluate,
    load_agent,
    run_evolution,
    run_training,
)
from carrace_gym.cli import main
from carrace_gym.io.run_folder import Run
from carrace_gym.learn.settings import LEARNERS
from carrace_gym.reports.curves import learning_curves
from carrace_gym.rollout.live import Driver, LiveRace
from carrace_gym.rollout.recording import save_recording
from carrace_gym.runs import loop
from carrace_gym.runs.recipes import read_recipe
from tests.evolve.test_evolution import stop_at
from tests.functions import users
from tests.functions.conftest import BRIEF, EVOLUTION, TRAINING, forget_functions, network
from tests.functions.users import HillClimber, gaps, smooth, spun
from tests.playing import assert_same, drive, play, some_actions


@pytest.fixture
def mine():
    """The user's file, in a process that has not run it."""
    marker = (
        "\nimport carrace_gym\ncarrace_gym.add_learner(HillClimber)\nopen('ran', 'w').close()\n"
    )
    Path("mine.py").write_text(Path(users.__file__).read_text() + marker)
    return Path("mine.py")


def forget_the_file():
    forget_functions()
    Path("ran").unlink()


@pytest.mark.parametrize(
    ("run", "settings"),
    [
        (run_training, TRAINING),
        (run_training, TRAINING | {"algorithm": "ppo"}),
        (run_evolution, EVOLUTION),
    ],
    ids=["fast-ppo", "ppo", "evolution"],
)
def test_a_run_gives_one_agent_from_plain_or_compiled_functions_and_it_is_raced_with_them(
    run, settings, tmp_path
):
    race = {"frame_skip": 4, "max_episode_steps": 25, "opponents": ["solo", "self"]}
    plain = {"reward": smooth, "observe": gaps, "end_when": spun}
    fast = {role: compiled(function) for role, function in plain.items()}
    agents = [
        run(tmp_path / name, settings | race | own)
        for name, own in (("plain", plain), ("fast", fast))
    ]
    np.testing.assert_allclose(agents[0].genome, agents[1].genome, atol=1e-4)
    other = run(tmp_path / "other", settings | race | fast | {"reward": "score"})
    assert not np.allclose(other.genome, agents[1].genome, atol=1e-4)
    sources = [tmp_path / "plain", tmp_path / "fast", *tmp_path.glob("fast/model.zip")]
    for agent in map(load_agent, sources):
        result = evaluate(agent, races=2, reward="shaped")
        env = gym.make("CarRace-v0", observe=gaps, frame_skip=4, reward="shaped")
        assert drive(env, agent, int(result.seeds[1]))[1].sum() == pytest.approx(result.returns[1])


@pytest.mark.parametrize("form", [lambda function: function, compiled], ids=["plain", "compiled"])
def test_an_opponent_keeps_its_own_entries_and_frame_skip_beside_an_agent_with_others(form):
    opponent = network(form(gaps), frame_skip=3, seed=2)
    options = {"observe": compiled(lambda car: car.speed), "frame_skip": 2, "opponent": opponent}
    envs = gym.make_vec("CarRace-v0", 3, max_episode_steps=40, **options)
    envs.reset(seed=5)
    play(envs, np.full((4, 3), 4))
    envs.reset(seed=[None, 5, None], options={"reset_mask": np.array([False, True, False])})
    play(envs, np.full((30, 3), 4))
    # The same race from the other seat, where the env gives the entries and repeats the actions.
    mirror = gym.make(
        "CarRace-v0", observe=gaps, frame_skip=3, seat=1, opponent=lambda _: 4, max_episode_steps=20
    )
    drive(mirror, opponent, 5)
    assert np.array_equal(envs.cars[1], mirror.unwrapped.cars)
    assert envs.cars[1, 1, 2:4].any()


def test_a_stored_agent_or_run_runs_no_file_and_says_how_to_give_its_function(mine, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    settings = TRAINING | {"observe": "mine.py:gaps", "reward": "mine.py:smooth:weight=2"}
    score = evaluate(run_training("run", settings), races=3, reward="shaped").returns
    with pytest.raises(KeyboardInterrupt):
        run_training("stopped", settings, report=stop_at(0.5))
    forget_the_file()
    for use in (lambda: evaluate("run"), lambda: run_training("stopped")):
        with pytest.raises(ValueError, match=r"a function that has not been given.*--plugin"):
            use()
    text = Path("stopped/run.json").read_text()
    tampered = json.loads(text)
    tampered["settings"]["reward"] = "mine.py:smooth"
    Path("stopped/run.json").write_text(json.dumps(tampered))
    with pytest.raises(ValueError, match="Unknown reward"):
        run_training("stopped")
    assert not Path("ran").exists()

    Path("stopped/run.json").write_text(text)
    mine.write_text(mine.read_text().replace("car.steps / 100", "1"))
    carrace_gym.load_plugin(mine)
    with pytest.raises(ValueError, match="gaps, a function that has been changed since"):
        evaluate("run")
    LEARNERS.clear()
    carrace_gym.load_plugin(next(Path("run/inputs").glob("*/mine.py")))
    assert evaluate("run", races=3, reward="shaped").returns.tolist() == score.tolist()
    assert run_training("stopped").made["settings"]["reward"]["weight"] == 2


def test_the_command_takes_functions_and_a_recipe_alone_runs_none(mine, capsys):
    Path("recipe.toml").write_text('reward = "mine.py:smooth:weight=1"')
    assert main(["train", "--recipe", "recipe.toml"]) == 1
    assert not Path("ran").exists()
    line = (
        "train --reward mine.py:smooth --set reward.weight=3 --observe mine.py:gaps --frame-skip 2"
    )
    assert (
        main(
            [
                *line.split(),
                "--steps",
                "1",
                "--set",
                "n_envs=8",
                "--set",
                "curve_races=1",
                "--out",
                "run",
            ]
        )
        == 0
    )
    stored = Run("run").settings("train")
    assert (stored["reward"]["weight"], stored["observe"]["function"], stored["frame_skip"]) == (
        3,
        "gaps",
        2,
    )
    assert main(capsys.readouterr().out.partition("carrace ")[2].split() + ["--races", "2"]) == 0  # noqa: RUF005


def test_a_recording_of_a_race_with_functions_replays_without_them(tmp_path):
    config = carrace_gym.RaceConfig(end_when=spun, frame_skip=2, observe=gaps)
    race = LiveRace(config, 0, [Driver("mine", load_agent("sensible"))]).finish()
    path = save_recording(race, tmp_path)
    recording = carrace_gym.load_recording(path)
    assert (recording.config.steps, recording.config.end_when) == (race.steps, None) != (1000, None)
    stored = json.loads(path.read_text())
    stored["settings"]["reward"] = "mine.py:smooth"
    path.write_text(json.dumps(stored))
    with pytest.raises(ValueError, match="reward is no setting of a recording"):
        carrace_gym.load_recording(path)


def test_a_function_of_a_genome_is_a_family(tmp_path):
    def cruise(seen, genome, lock=0.0):
        pedal = 2 if seen.speed < 4 * genome[0] + 20 * genome[1] * seen.waypoint_distance else 0
        return 3 * pedal + (0 if seen.waypoint_angle > lock else 2)

    settings = EVOLUTION | {"family": compiled(cruise, genes=2), "generations": 10}
    run_evolution(tmp_path, settings)
    agent = load_agent(tmp_path)
    plain = evaluate(lambda seen: cruise(seen, agent.genome), races=5).scores
    assert evaluate(agent, races=5).scores.tolist() == plain.tolist()
    assert plain.mean() > 10


def test_a_users_learner_resumes_exactly_and_has_a_curve(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    settings = BRIEF | {
        "algorithm": HillClimber,
        "steps": 4000,
        "model": {"step": 1},
        "observe": compiled(gaps),
    }
    whole = run_training(tmp_path / "whole", settings)
    with pytest.raises(KeyboardInterrupt):
        run_training(tmp_path / "stopped", settings, report=stop_at(0.4))
    assert np.array_equal(run_training(tmp_path / "stopped").genome, whole.genome)
    (curve,) = learning_curves([tmp_path / "stopped"])
    assert (curve.label, curve.steps, whole.genome.any()) == ("hill-climber", [0, 2000, 4000], True)
    with pytest.raises(ValueError, match="model does not fit HillClimber"):
        run_training(tmp_path / "wrong", settings | {"model": {"stpe": 1}})


def test_a_learner_whose_agent_is_python_code_gives_it_back(tmp_path):
    class Scripted(HillClimber):
        name = "scripted"

        def agent(self):
            key = int(self.genome.argmax()) % 9
            return lambda seen: key

    first = run_training(
        tmp_path, BRIEF | {"algorithm": Scripted, "steps": 600, "max_episode_steps": 20}
    )
    assert Run(tmp_path).is_finished
    assert run_training(tmp_path).code(None) == first.code(None)


def test_one_sweep_holds_evolution_training_and_a_users_learner(mine):
    carrace_gym.load_plugin(mine)
    sweep = {
        "settings": BRIEF | {"reward": compiled(smooth), "max_episode_steps": 100},
        "vary": {"reward.weight": [0.25]},
        "variant": {
            "evolved": EVOLUTION | {"family": "behavior"},
            "learned": TRAINING | {"algorithm": "fast-ppo"},
            "mine": {"algorithm": "hill-climber", "steps": 400},
        },
    }
    outcomes = carrace_gym.run_sweep("sweep", sweep)
    assert [(each.label, each.status) for each in outcomes] == [
        (f"{name},weight=0.25", "done") for name in sweep["variant"]
    ]
    assert {load_agent(each.folder).made["settings"]["reward"]["weight"] for each in outcomes} == {
        0.25
    }
    curves = learning_curves([each.folder for each in outcomes])
    assert [curve.label for curve in curves] == [
        "CMA-ES, behavior controller",
        "fast-ppo, 8-neuron MLP",
        "hill-climber",
    ]


def test_a_further_seed_of_a_stored_sweep_takes_the_defaults_of_the_earlier_ones(tmp_path):
    samples = Path(__file__).parents[1] / "samples/0.2"
    sweep = read_recipe(samples / "sweep.toml")
    sweep |= {"seeds": [0, 1], "vary": {"races": [1]}}
    old, new = carrace_gym.run_sweep(shutil.copytree(samples / "sweep", tmp_path / "sweep"), sweep)
    assert (old.status, new.status) == ("done before", "done")
    assert load_agent(new.folder).made["method"] == load_agent(old.folder).made["method"] == "plus"


def test_a_run_takes_an_env_or_a_users_id_and_refuses_a_wrapper(tmp_path, monkeypatch):
    options = {"reward": compiled(smooth), "opponent": "greedy", "key_hold": 2}
    spec = gym.envs.registration.EnvSpec(
        "Mine-v0", gym.spec("CarRace-v0").entry_point, max_episode_steps=70, kwargs=options
    )
    monkeypatch.setitem(gym.registry, "Mine-v0", spec)
    for name, env in (("id", "Mine-v0"), ("object", gym.make("Mine-v0"))):
        made = run_training(tmp_path / name, TRAINING | {"env": env}).made["settings"]
        found = (
            made["reward"]["function"],
            made["opponents"],
            made["key_hold"],
            made["max_episode_steps"],
        )
        assert found == ("smooth", ["greedy"], 2, 70)
    with pytest.raises(ValueError, match="cannot step TransformReward"):
        run_training(tmp_path / "wrapped", {"env": gym.wrappers.TransformReward(env, float)})


@pytest.mark.parametrize(
    "race", [{}, {"actions": "continuous"}, {"observe": compiled(gaps), "frame_skip": 2}]
)
def test_fast_ppo_exports_to_a_zip_that_chooses_as_it_does(race, tmp_path):
    agent = run_training(tmp_path / "run", TRAINING | race)
    assert main(["export", str(tmp_path / "run"), "--sb3", str(tmp_path / "mine.zip")]) == 0
    envs = gym.make_vec("CarRaceDuel-v0", 9, **race)
    envs.reset(seed=0)
    seen = np.concatenate(play(envs, some_actions(30, 9))[0])
    expected = agent.predict(seen)[0]
    np.testing.assert_allclose(
        PPO.load(tmp_path / "mine.zip").predict(seen, deterministic=True)[0], expected, atol=1e-5
    )
    assert_same(
        *(
            evaluate(each, races=3, reward="shaped").returns
            for each in (agent, tmp_path / "mine.zip")
        )
    )


def test_compiling_is_not_counted_as_a_methods_time(tmp_path, monkeypatch):
    """The clock is made to jump by an hour while numba works."""
    hours, now = [0], loop.time.perf_counter

    def clock():
        return now() + 3600 * hours[0]

    monkeypatch.setattr(loop, "time", type("Time", (), {"perf_counter": staticmethod(clock)}))
    monkeypatch.setattr("numba.core.event.timer", clock)

    class Compiling(HillClimber):
        name = "compiling"

        def advance(self):
            with numba.core.compiler_lock.global_compiler_lock:
                hours[0] += 1
            return super().advance()

    run_training(tmp_path, BRIEF | {"algorithm": Compiling, "steps": 400})
    assert (hours[0], Run(tmp_path).history()[-1]["seconds"] < 3600) == (2, True)
