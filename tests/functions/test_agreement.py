"""A compiled function gives the numbers of its plain form, or is refused with the user's line."""

import functools
import math
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

import carrace_gym
from carrace_gym import Controller, compiled, evaluate, load_plugin
from tests.entries import written


def reward_of(expression):
    text = f"import math\nimport numpy as np\ndef paid(before, after):\n    return {expression}\n"
    return load_plugin(written("mine.py", text)).paid


@pytest.mark.parametrize("angle", ["seen.waypoint_angle", "seen.observation[10] * math.pi"])
def test_a_sum_of_comparisons_counts_them_in_both_forms(angle):
    text = f"import math\ndef drive(seen):\n    return 6 + ({angle} < 0.1) + ({angle} < -0.1)"
    drive = load_plugin(written("mine.py", text)).drive
    plain, fast = (evaluate(each, races=5).scores for each in (drive, compiled(drive)))
    assert plain.tolist() == fast.tolist()
    assert plain.mean() > 8


def test_plain_readings_are_pythons_own_numbers():
    car = carrace_gym.Readings(gym.make("CarRace-v0").reset(seed=0)[0])
    numbers = car.speed, car.direction_of_movement, *car.position, car.observation.max()
    assert set(map(type, numbers)) == {float}
    assert np.array_equal(car.position + car.velocity, [car.x, car.y])


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("2**-after.place", "0.5 as plain Python, and 0 compiled"),
        ("~after.just_scored", "-1 as plain Python, and 1 compiled"),
        ("max(after.velocity + before.velocity)", "as plain Python, and"),
        ("np.random.random()", "as plain Python, and"),
        ("max(0.0, (-1 - after.score) ** 0.5)", "raises TypeError"),
        ("sum([after.speed, 1.0])", "makes a list"),
    ],
)
def test_a_difference_is_refused_with_its_values(expression, words):
    with pytest.raises(ValueError, match="paid cannot be compiled") as error:
        gym.make("CarRace-v0", reward=compiled(reward_of(expression)))
    assert words in str(error.value)
    assert 'mine.py", line' in str(error.value)


@pytest.mark.parametrize(
    ("expression", "kind"),
    [
        ("100 // (after.steps % 10)", ZeroDivisionError),
        ("max(0.0, math.sqrt(9 - after.steps))", ValueError),
        ("(1, 2, 3, 4, 5, 6, 7, 8, 9, 10)[after.steps]", IndexError),
    ],
)
def test_both_forms_raise_at_the_same_step(expression, kind, capfd):
    paid = reward_of(expression)
    for reward, error, words in (
        (paid, kind, None),
        (compiled(paid), ValueError, "line 4: return"),
    ):
        env = gym.make("CarRace-v0", reward=reward)
        env.reset(seed=0)
        for _ in range(9):
            env.step(7)
        with pytest.raises(error, match=words):
            env.step(7)
    assert "Exception ignored" not in capfd.readouterr().err


def test_an_error_that_no_sample_race_meets_is_not_hidden_either():
    reward = compiled(lambda before, after: max(0.0, math.log(1002 - after.steps)))
    with pytest.raises(ValueError, match="or an error"):
        evaluate("greedy", races=1, reward=reward, max_episode_steps=1002)


@pytest.mark.parametrize("form", [lambda function: function, compiled], ids=["plain", "compiled"])
def test_an_entry_beyond_the_spaces_bounds_is_refused(form):
    with pytest.raises(ValueError, match=r"a number beyond \+-1,000,000"):
        gym.make("CarRace-v0", observe=form(lambda car: 1e12)).reset()


def slipped(seen, genome):
    return 6 if seen.waypoint_angle > genome[1] else 8


class Slipped(carrace_gym.Family):
    name, genes = "slipped-class", 1

    @staticmethod
    def drive(buffers, start, stop, genome):
        for lane in range(start, stop):
            buffers.action[lane] = 6 if buffers.observation[10, lane] > genome[1] else 8


class Forgetful(carrace_gym.Family):
    name, genes = "forgetful", 1

    @staticmethod
    def drive(buffers, start, stop, genome):
        for lane in range(start, stop):
            buffers.memory[lane, 80] = genome[0]


@pytest.mark.parametrize("family", [lambda: compiled(slipped, genes=1), Slipped, Forgetful])
def test_an_index_out_of_range_in_a_family_is_one_error_with_its_line(family, capfd):
    with pytest.raises(ValueError, match=r"(?s)IndexError.*test_agreement.py.*genome\["):
        evaluate(Controller(family(), [0.0]), races=2)
    assert "Exception ignored" not in capfd.readouterr().err


def test_other_peoples_numba_code_is_left_as_it_was():
    probe = (
        "import numba, numpy as np\n"
        "try:\n    print(numba.njit(lambda: np.clip(2.0, 0.0, 1.0))())\n"
        "except numba.TypingError:\n    print('refused')"
    )
    alone, beside = (
        subprocess.check_output([sys.executable, "-c", first + probe])
        for first in ("", "import carrace_gym.jit.functions\n")
    )
    assert alone == beside


def test_an_entrys_name_indexes_the_observation_in_both_forms():
    def drive(seen):
        return 6 if seen.observation[carrace_gym.Obs.WAYPOINT_ANGLE] > 0 else 8

    assert evaluate(compiled(drive), races=2).score == evaluate("greedy", races=2).score


def test_a_decorated_function_compiles_as_its_wrapper_is_written():
    def paid(before, after, weight=2.0):
        return weight

    doubled = functools.wraps(paid)(lambda before, after: 2 * paid(before, after))
    assert evaluate("greedy", races=1, reward=compiled(doubled)).returns.tolist() == [4000]
    passing_on = functools.wraps(paid)(lambda *views, **settings: paid(*views, **settings))
    with pytest.raises(ValueError, match=r"cannot be compiled: it takes \*\*keywords"):
        gym.make("CarRace-v0", reward=compiled(passing_on))
