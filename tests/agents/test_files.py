import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import carrace_gym
from carrace_gym import Controller, load_agent, make_family, save_agent
from carrace_gym.io.formats import LARGEST_FILE
from tests.playing import field_agents

AGENT = Controller(make_family("mlp", hidden=[3]), np.arange(123) / 7, {"note": "é"})


@pytest.fixture
def path(tmp_path):
    save_agent(AGENT, tmp_path / "agent.json")
    return tmp_path / "agent.json"


@given(arrays(np.float32, 14, elements=st.floats(-1e9, 1e9, width=32)))
def test_any_genome_comes_back_exactly(tmp_path_factory, genome):
    path = tmp_path_factory.mktemp("agent") / "a.json"
    save_agent(Controller(make_family("behavior", reversing=False), genome), path)
    loaded = load_agent(path)
    assert loaded.genome.tobytes() == genome.tobytes()
    assert loaded.family == make_family("behavior", reversing=False)


def test_a_file_says_what_it_is_and_how_it_was_made(path):
    content = json.loads(path.read_text())
    assert (content["format_version"], content["env_version"]) == (2, "v0")
    assert load_agent(path).made == load_agent(path.parent).made == {"note": "é"}


def test_nothing_is_overwritten_unasked_or_by_a_failed_save(path):
    before = path.read_bytes()
    with pytest.raises(FileExistsError):
        save_agent(load_agent("greedy"), path)
    with pytest.raises(TypeError):
        save_agent(Controller(make_family("greedy"), made={"x": object()}), path, overwrite=True)
    assert path.read_bytes() == before
    save_agent(load_agent("greedy"), path, overwrite=True)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, 'lacks "format"'),
        ({"format_version": 3}, "Upgrade"),
        ({"env_version": "v1"}, "env version 'v1'"),
        ({"family": "os.system"}, "Unknown family"),
        ({"settings": {"hidden": [4]}}, r"has shape \(161,\), not \(123,\)"),
        ({"settings": {"hidden": [10**9]}}, "from 1 to 1024"),
        ({"settings": {"hiden": [3]}}, "Did you mean 'hidden'"),
        ({"settings": [3]}, "must be a table"),
        ({"genome": [float("nan")] * 123}, "finite"),
        ({"genome": [1e300] * 123}, "finite and within"),
        ({"genome": None}, "finite"),
        ({"genome": {"a": 1}}, "must be numbers"),
        ({"made": 3}, "JSON object"),
    ],
)
def test_a_changed_file_is_refused_with_the_cause(path, change, message):
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ValueError, match=f"(?s)agent.json.*{message}"):
        load_agent(path)


def test_a_cut_foreign_or_huge_file_is_refused(path):
    whole = path.read_bytes()
    for content in (b"", whole[: len(whole) // 2], pickle.dumps(AGENT), b"[" * 100_000):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged, or is not JSON"):
            load_agent(path)
    with path.open("wb") as file:
        file.truncate(LARGEST_FILE + 1)
    with pytest.raises(ValueError, match="larger than 128 MiB"):
        load_agent(path)


def test_a_file_that_an_editor_saved_again_still_loads(path):
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert np.array_equal(load_agent(path).genome, AGENT.genome)


def test_what_is_no_agent_is_refused(tmp_path):
    with pytest.raises(ValueError, match="Did you mean 'ppo'"):
        load_agent("PPO")
    with pytest.raises(FileNotFoundError, match="no agent file"):
        load_agent("missing.json")
    with pytest.raises(FileNotFoundError, match="finished"):
        load_agent(tmp_path)
    with pytest.raises(TypeError, match="an instance"):
        load_agent(Controller)
    with pytest.raises(TypeError, match="predict method"):
        load_agent(3)


@pytest.mark.parametrize(
    ("name", "rules", "solo", "competition"),
    [
        ("ppo", "cec2007", 25, 0),
        ("neural", "ring", 20.2, 0),
        ("behavior", "cec2007", 0, 19.56),
        ("tactical", "cec2007", 0, 20.6),
        ("evolved", "cec2007", 25, 22),
        ("champion", "cec2007", 27.8, 24.5),
    ],
)
def test_the_bundled_agents_are_as_good_as_promised(name, rules, solo, competition):
    (standing,) = carrace_gym.compare([name], races=500, seed=1, rules=rules)
    assert standing.results["solo"].score.mean >= solo
    assert standing.competition_score.mean >= competition


def test_the_champion_beats_every_other_bundled_agent_but_the_duelist():
    for name in set(field_agents()) - {"champion", "duelist", "planner"}:  # the planner is slow
        result = carrace_gym.evaluate("champion", name, races=64, seed=1, seat="random")
        assert result.score.mean > result.opponent_score.mean + 1, name
