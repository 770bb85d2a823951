"""Files that each release wrote. They are never edited: later releases must open them."""

import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import carrace_gym
from carrace_gym import load_agent, load_front, load_recording
from carrace_gym.agents.files import agent_content
from carrace_gym.registration import ENVS
from carrace_gym.runs import Run

SAMPLES = Path(__file__).parent / "samples"


def samples(pattern):
    paths = sorted(SAMPLES.glob(f"*/{pattern}"))
    assert paths
    return pytest.mark.parametrize(
        "path", paths, ids=lambda path: f"{path.parent.name}/{path.name}"
    )


def assert_whole(agent, stored):
    content = agent_content(agent)
    assert (content["family"], content["genome"]) == (stored["family"], stored["genome"])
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
    """The agent drives anew from the readings, so they and the id's defaults are pinned too."""
    (path,) = SAMPLES.glob(f"*/{env_id}.race")
    stored, env = json.loads(path.read_text()), gym.make(env_id)
    agent, actions = load_agent(stored["drivers"][0]["name"]), []
    seen, truncated = env.reset(seed=stored["seed"])[0], False
    while not truncated:
        actions.append(int(agent.predict(seen)[0]))
        seen, _, _, truncated, info = env.step(actions[-1])
    assert "".join(map(str, actions)) == stored["drivers"][0]["actions"]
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
