"""Files that each release wrote. They are never edited: later releases must open them."""

import json
import os
import shutil
from pathlib import Path

import gymnasium as gym
import minari
import numpy as np
import pytest
from stable_baselines3 import DQN, PPO

import carrace_gym
from carrace_gym import load_agent, load_front, load_recording
from carrace_gym.agents.files import agent_content
from carrace_gym.benchmarking.outcomes import read_outcome
from carrace_gym.benchmarking.reuse import read_reads
from carrace_gym.experiments.catalogue import experiment_named
from carrace_gym.experiments.experiment import RESULT
from carrace_gym.io.run_folder import Run
from carrace_gym.papers.humanlike.believability import believability
from carrace_gym.reports.curves import learning_curves
from carrace_gym.rollout.live import Driver, LiveRace
from carrace_gym.rollout.profiles import Profile
from carrace_gym.runs.recipes import read_recipe
from carrace_gym.runtime.reads import digest_of
from carrace_gym.sim.presets import ENVS

SAMPLES = Path(__file__).parent / "samples"


def samples(pattern):
    paths = sorted(SAMPLES.glob(f"*/{pattern}"))
    assert paths
    return pytest.mark.parametrize(
        "path", paths, ids=lambda path: f"{path.parent.name}/{path.name}"
    )


def assert_whole(agent, stored):
    content = agent_content(agent)
    family = {"follower": "follower-v0"}.get(stored["family"], stored["family"])
    assert (content["family"], content["genome"]) == (family, stored["genome"])
    assert json.loads(json.dumps(content["settings"])).items() >= stored["settings"].items()


@samples("agent*.json")
def test_an_agent_opens_whole(path):
    stored = json.loads(path.read_text())
    assert_whole(load_agent(path), stored)
    assert load_agent(path).made == stored["made"]


@samples("front.json")
def test_a_front_opens_whole_and_saves_again(path, tmp_path):
    stored = json.loads(path.read_text())
    load_front(path).save(tmp_path / "front.json")
    for member, fields in zip(load_front(tmp_path).members, stored["members"], strict=True):
        assert_whole(member.agent, fields)
        assert member.agent.made == stored["made"]
        figures = fields.get("figures") or {k: fields[k] for k in ("score", "histo1", "histo2")}
        assert member.figures == figures


@samples("*.race")
def test_a_recording_replays_to_its_scores(path):
    assert list(load_recording(path).scores) == json.loads(path.read_text())["scores"]


@pytest.mark.parametrize("env_id", [*ENVS, "mo-carrace-circuit-v0"])
def test_each_id_still_gives_its_recorded_race(env_id):
    """The agent drives anew from the readings, so they and the id's defaults are pinned too.

    `test_pixels.py` pins the frames.
    """
    (path,) = SAMPLES.glob(f"*/{env_id}.race")
    stored, env = json.loads(path.read_text()), gym.make(env_id, pixels=None)
    name = stored["drivers"][0]["name"]
    # Those that are no longer built in under that name, or never were.
    moved = {"evolved": "tactical"} | {file.stem: file for file in SAMPLES.glob("drivers/*")}
    agent, actions = load_agent(moved.get(name, name)), []
    seen, truncated = env.reset(seed=stored["seed"])[0], False
    while not truncated:
        actions.append(agent.predict(seen)[0])
        seen, _, _, truncated, info = env.step(actions[-1])
    assert np.array_equal(actions, load_recording(path).drivers[0].script)
    assert (info["score"], env.unwrapped.cars.tolist()) == (stored["scores"][0], stored["end"])


@samples("stopped-*")
def test_a_checkpoint_resumes(path, tmp_path):
    run, before = Run(shutil.copytree(path, tmp_path / "run")), Run(path).history()
    resume = {"evolve": carrace_gym.run_evolution, "train": carrace_gym.run_training}
    agent = resume[run.describe()["kind"]](run.folder)
    assert run.history()[: len(before)] == before
    assert run.history()[-1]["steps"] > before[-1]["steps"] > 0
    if path.name == "stopped-plus":  # that release's own end of this run
        assert np.array_equal(agent.genome, load_agent(path.with_name("agent.json")).genome)


RELEASE = SAMPLES / "0.2"
SCORES = json.loads((RELEASE / "scores.json").read_text())


@pytest.mark.parametrize("file", SCORES)
def test_an_agent_or_a_zip_gets_the_scores_that_its_release_gave_it(file):
    agent = load_agent(RELEASE / file)
    ground = {} if agent.family.layouts[0].name == "field" else {"env": "CarRaceCircuit-v0"}
    assert carrace_gym.evaluate(agent, "random", 3, **ground).scores.tolist() == SCORES[file]


@pytest.mark.parametrize(("run", "algorithm"), [("symmetric", PPO), ("dqn", DQN)])
def test_stable_baselines3_loads_a_zip_and_it_drives_as_its_agent(run, algorithm):
    folder = RELEASE / f"finished-{run}"
    model, ground = (
        algorithm.load(folder / "model.zip"),
        {"circuit": "oval"} if run == "dqn" else {},
    )
    observations = gym.make_vec("CarRace-v0", 200, seat="random", **ground).reset(seed=0)[0]
    actions = model.predict(observations, deterministic=True)[0]
    assert np.array_equal(actions, load_agent(folder).predict(observations)[0])


def test_a_finished_run_gives_its_curve_and_its_networks(tmp_path):
    folder = RELEASE / "finished-symmetric"
    (curve,) = learning_curves([folder], "solo")
    assert curve.mean == [point["solo"] for point in Run(folder).history()]
    settings = {
        "algorithm": "ppo",
        "activation": "tanh",
        "hidden": [8],
        "symmetric": True,
        "steps": 1,
        "n_envs": 32,
        "curve_races": 1,
    }
    frozen = settings | {"start_from": str(folder), "learning_rate": 0}
    agent = carrace_gym.run_training(tmp_path, frozen)
    assert np.array_equal(agent.genome, load_agent(folder).genome)


def test_a_front_races_again_under_the_conditions_of_its_run():
    front = load_front(RELEASE / "finished-front")
    merged = carrace_gym.merge_fronts([front])
    genomes = [{each.agent.genome.tobytes() for each in own.members} for own in (merged, front)]
    assert set() < genomes[0] <= genomes[1]
    assert "waypoints track-2" in merged.note


def test_a_sweep_finds_its_finished_runs(tmp_path):
    folder = shutil.copytree(RELEASE / "sweep", tmp_path / "sweep")
    outcomes = carrace_gym.run_sweep(folder, read_recipe(RELEASE / "sweep.toml"))
    assert [each.status for each in outcomes] == ["done before"] * 2


def test_a_study_key_scores_its_ratings(tmp_path):
    key = json.loads((RELEASE / "study.key.json").read_text())
    rating = {"greedy": 5, "sensible": 2}
    rows = [
        f"{key['study']},b,3,1,{clip},{rating[each['driver']]}"
        for clip, each in key["clips"].items()
    ]
    (tmp_path / "b.csv").write_text("\n".join(["study,rater,experience,pair,clip,rating", *rows]))
    drivers = believability(RELEASE / "study.key.json", [tmp_path / "b.csv"])["drivers"]
    assert {each["driver"]: each["index"] for each in drivers} == {"greedy": 0, "sensible": 0.75}


def test_a_result_gives_its_table():
    result = RESULT.read(RELEASE / "result.json")["result"]
    first = experiment_named("circuits").tables(result)["circuits"].rows[0]
    assert first[1].startswith(f"{result[first[0]][0]['mean']:.2f} ±")


def test_a_saved_circuit_is_the_one_that_was_saved():
    assert carrace_gym.load_circuit(RELEASE / "circuit.csv") == carrace_gym.load_circuit("oval")


def test_a_minari_dataset_gives_back_the_env_of_its_episode(monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(RELEASE / "minari"))
    dataset = minari.load_dataset("sample-v0")
    env, episode = dataset.recover_environment(), dataset[0]
    replayed = [env.reset(seed=1)[0], *(env.step(action)[0] for action in episode.actions)]
    assert np.array_equal(replayed, episode.observations)


@samples("profile.json")
def test_a_profile_gives_rival_its_level(path):
    drivers = [Driver(name, load_agent(name)) for name in ("greedy", "rival")]
    race = Profile(path).recall(LiveRace(carrace_gym.RaceConfig(), 0, drivers))
    race.step()
    (level,) = drivers[1].agent.family.learned(race.rollout.memory[1]).values()
    stored = json.loads(path.read_text())["opponents"]["rival, field"]
    assert level == pytest.approx([stored["level"]])


@samples("benchmark-run.reads")
def test_what_a_run_of_the_benchmark_read_opens_whole_and_still_matches(path, tmp_path):
    reads = read_reads(path)
    assert reads == json.loads(path.read_text())["files"]
    (tmp_path / "data").mkdir()
    (tmp_path / "data/agent.txt").write_bytes(b"greedy")
    names = ("data/agent.txt", f"data{os.sep}", "absent.txt")
    assert list(reads.values()) == [digest_of(f"{tmp_path}{os.sep}{name}") for name in names]


@samples("benchmark-run.json")
def test_a_run_of_the_benchmark_opens_whole(path):
    run, stored = read_outcome(path), json.loads(path.read_text())
    assert (run.score, run.steps, run.clip) == (stored["score"], stored["steps"], stored["clip"])
    assert list(map(list, run.curve)) == stored["curve"]
