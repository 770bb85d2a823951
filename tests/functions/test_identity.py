"""A function is its object within a process, and its behaviour between processes."""

import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import carrace_gym
from carrace_gym import Controller, compiled, evaluate, load_agent, load_plugin, save_agent
from carrace_gym.runs import loop
from tests.entries import names_in, written
from tests.evolve.test_evolution import stop_at
from tests.functions.conftest import EVOLUTION, TRAINING, forget_functions, network

DRIVER = """
import carrace_gym

def plain(seen, top={}):
    return 3 * (2 if seen.speed < top else 0) + (0 if seen.waypoint_angle > 0 else 2)

agent = carrace_gym.compiled(plain)
"""
RELEASED = Path(__file__).parents[1] / "samples/0.3/with-functions"


def returns(agent, **options):
    return evaluate(agent, races=3, **{"reward": "shaped"} | options).returns.tolist()


def test_compiled_drivers_that_differ_only_in_a_default_each_get_their_own_score():
    files = [written(f"{top}.py", DRIVER.format(top)) for top in (1, 4)]
    expected = [returns(f"{file}:plain") for file in files]
    assert [returns(file) for file in files] == expected != expected[::-1]
    in_a_loop = [names_in(DRIVER.format(top))["agent"] for top in (4, 1)]
    assert list(map(returns, in_a_loop)) == expected[::-1]


EDITS = {
    "default": ("SIGN = 1\ndef gaps(car, sign=SIGN):\n    return sign * car.speed", None),
    "dict": ("T = {'sign': 1}\ndef gaps(car):\n    return T['sign'] * car.speed", None),
    "list": ("T = [1]\ndef gaps(car):\n    return T[0] * car.speed", None),
    "class": ("class C:\n    sign = 1\ndef gaps(car):\n    return C.sign * car.speed", None),
    "module": (
        "import helpers\ndef gaps(car):\n    return helpers.angle(car)",
        "def angle(car):\n    return 1 * car.speed",
    ),
    "compiled helper": (
        "import carrace_gym\n@carrace_gym.compiled\ndef own(car):\n    return 1 * car.speed\n"
        "def gaps(car):\n    return own(car)",
        None,
    ),
    "object": (
        "class G:\n    def __init__(self, sign):\n        self.signs = [sign]\n"
        "    def __call__(self, car):\n        return self.signs[0] * car.speed\ngaps = G(1)",
        None,
    ),
}


@pytest.mark.parametrize(("mine", "helpers"), EDITS.values(), ids=EDITS)
def test_a_saved_agent_refuses_an_edited_function_and_takes_a_renamed_variable(mine, helpers):
    def load(edit):
        forget_functions()
        written("helpers.py", edit(helpers or ""))
        return load_plugin(written("mine.py", edit(mine)))

    save_agent(agent := network(load(str).gaps), "agent.json")
    expected = returns(agent)
    load(
        lambda text: text.replace("car)", "seen)").replace("car,", "seen,").replace("car.", "seen.")
    )
    assert returns("agent.json") == expected
    edited = load(lambda text: text.replace("1", "-1")).gaps
    with pytest.raises(ValueError, match="a function that has been changed since"):
        returns("agent.json")
    with pytest.warns(UserWarning, match="gives other numbers"):
        told = load_agent("agent.json", observe=edited)
    assert returns(told) != expected


def test_rounding_is_no_edit_and_nor_is_noise():
    random = np.random.default_rng()
    save_agent(network(lambda car: (car.speed / 10, car.x + random.normal())), "agent.json")
    forget_functions()
    carrace_gym.RaceConfig(observe=lambda car: (np.float32(car.speed) * 0.1, random.normal(car.x)))
    assert len(returns("agent.json")) == 3


def test_two_closures_are_each_their_own_agents_even_if_the_samples_cannot_tell_them_apart():
    def reading(steps):
        return lambda car: car.steps in steps

    long = {"max_episode_steps": 1100}
    first = network(reading(range(1010, 1100)))
    expected, second = returns(first, **long), network(reading([]))
    assert returns(first, **long) == expected != returns(second, **long)


def test_an_agent_in_this_process_notices_a_changed_table():
    table = {"sign": 1}
    agent = network(lambda car: table["sign"] * car.speed)
    returns(agent)
    table["sign"] = -1
    with pytest.raises(ValueError, match="has been changed since"):
        returns(agent)


WEIGHTS = {"speed": 0.01}


def brisk(before, after, training_done=0.0):
    return after.score - before.score + WEIGHTS["speed"] * after.speed * training_done


def test_a_changed_table_reruns_a_sweep_and_stops_a_resumption(monkeypatch):
    settings = TRAINING | {"reward": brisk, "algorithm": "fast-ppo", "opponents": ["solo"]}

    def sweep():
        (outcome,) = carrace_gym.run_sweep("sweep", {"settings": settings})
        return outcome.status, load_agent(outcome.folder).genome.tolist()

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        carrace_gym.run_training("stopped", settings, report=stop_at(0.5))
    _, first = sweep()
    assert sweep() == ("done before", first)
    monkeypatch.setitem(WEIGHTS, "speed", -1)
    here = carrace_gym.run_training("here", settings, threads=1).genome.tolist()
    assert sweep() == ("done", here) != ("done", first)
    with pytest.raises(ValueError, match="reward=brisk, a function that has been changed since"):
        carrace_gym.run_training("stopped")


FAMILIES = {
    "function": """
def cruise(seen, genome):
    return 3 * (2 if seen.speed < 9 * genome[0] else 1) + (0 if seen.waypoint_angle > 0 else 2)
family = carrace_gym.compiled(cruise, genes=1)
""",
    "class": """
class Cruise(carrace_gym.Family):
    name, genes = "cruise", 1
    @staticmethod
    def drive(buffers, start, stop, genome):
        for lane in range(start, stop):
            buffers.action[lane] = 6 if buffers.observation[10, lane] > 0.1 * genome[0] else 8
carrace_gym.add_family(Cruise)
family = Cruise()
""",
}


@pytest.mark.parametrize("text", FAMILIES.values(), ids=FAMILIES)
def test_an_edited_family_is_refused_by_its_agents_and_its_runs(text, monkeypatch):
    def load(text):
        forget_functions()
        return load_plugin(written("mine.py", f"import carrace_gym\n{text}"))

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    save_agent(Controller(load(text).family, [0.5]), "agent.json")
    with pytest.raises(KeyboardInterrupt):
        carrace_gym.run_evolution("run", EVOLUTION | {"family": "cruise"}, report=stop_at(0.5))
    load(text.replace("> 0", "< 0"))
    for use in (lambda: load_agent("agent.json"), lambda: carrace_gym.run_evolution("run")):
        with pytest.raises(ValueError, match="family cruise has been changed since"):
            use()
    load(text.replace("genome", "weights"))
    assert load_agent("agent.json").family.name == carrace_gym.run_evolution("run").family.name


def test_a_redefined_helper_is_compiled_anew():
    cells = names_in("def bonus(car):\n    return 1.0\ndef paid(a, b):\n    return bonus(b)")
    assert returns("greedy", reward=compiled(cells["paid"])) == [1000] * 3
    exec("def bonus(car):\n    return -2.0", cells)
    assert returns("greedy", reward=compiled(cells["paid"])) == [-2000] * 3


def score():
    return {"this is no": "reading"}


@compiled
def pace(car, *, per=1.0):
    return car.speed / per


half_pace = pace.changed(per=2.0)


def test_an_attribute_is_no_global_and_a_compiled_helper_reads_its_own_names():
    def paid(before, after):
        return after.score + pace(after) + half_pace(before)

    assert returns("greedy", reward=compiled(paid)) == pytest.approx(returns("greedy", reward=paid))


@pytest.mark.parametrize("file", ["trained.json", "model.zip"])
def test_an_agent_with_a_released_hash_of_its_function_drives_as_it_did(file):
    load_plugin(RELEASED / "mine.py")
    found = evaluate(RELEASED / file, "sensible", 8, reward="shaped").returns
    assert found == pytest.approx(json.loads((RELEASED / "returns.json").read_text())[file])
    load_plugin(written("other.py", "def gaps(car):\n    return 0, 0"))
    with pytest.raises(ValueError, match="cannot be told from another here"):
        evaluate(RELEASED / file)


def test_a_run_with_released_hashes_of_its_functions_resumes():
    load_plugin(RELEASED / "mine.py")
    agent = carrace_gym.run_training(shutil.copytree(RELEASED / "stopped", "run"))
    assert agent.made["steps"] >= 8192
    assert len(returns(agent)) == 3


def test_an_envs_spec_finds_its_own_closure_through_json():
    def paying(amount):
        return lambda before, after: amount

    specs = [gym.make("CarRace-v0", reward=paying(each)).spec.to_json() for each in (1.0, 2.0)]
    envs = [gym.make(gym.envs.registration.EnvSpec.from_json(each)) for each in specs]
    assert [env.reset() and env.step(4)[1] for env in envs] == [1, 2]


def test_two_noisy_functions_of_one_name_are_not_taken_for_each_other():
    random = np.random.default_rng()
    save_agent(network(lambda car: car.speed + random.normal()), "agent.json")
    network(lambda car: random.normal() - car.speed)
    with pytest.raises(ValueError, match="cannot be told from another here"):
        returns("agent.json")


PAID = "from util import W\ndef paid(before, after):\n    return W + {}"


def test_a_named_file_is_run_again_after_an_edit_to_it_or_to_its_helper():
    for helper, own in ((1, 0), (1, 2), (5, 2)):
        written("util.py", f"W = {helper}")
        written("mine.py", PAID.format(own))
        assert returns("greedy", reward="mine.py:paid") == [1000 * (helper + own)] * 3


def test_each_named_file_has_the_helper_beside_it():
    for folder, weight in (("a", 1), ("b", 2)):
        written(f"{folder}/util.py", f"W = {weight}")
        written(f"{folder}/mine.py", PAID.format(0))
    found = [returns("greedy", reward=f"{folder}/mine.py:paid")[0] for folder in "aba"]
    assert found == [1000, 2000, 1000]


def test_a_run_keeps_a_helper_that_the_program_had_imported_already(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    written("helpers.py", "W = 1")
    __import__("helpers")
    written("mine.py", PAID.replace("util", "helpers").format(0))
    carrace_gym.run_training("run", TRAINING | {"reward": "mine.py:paid"})
    assert {file.name for file in Path("run/inputs").glob("*/*")} == {"mine.py", "helpers.py"}
