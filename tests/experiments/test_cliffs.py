"""The survey for cliffs leaves nothing out, and its cases do what they say."""

import dataclasses
import itertools

import gymnasium as gym
import numpy as np
import pytest

import carrace_gym
from baselines.cliffs import env_cases, function_cases, survey
from baselines.cliffs.interfaces import INTERFACES
from baselines.publish import cliff_table
from carrace_gym.experiments.timing.users_functions import by_chance


@pytest.mark.parametrize("field", dataclasses.fields(carrace_gym.RaceConfig), ids=lambda f: f.name)
def test_each_option_has_a_case_with_another_value_than_its_default(field):
    assert field.default not in env_cases.values_to_try(field.name).values()
    places = {case.where for case in env_cases.option_cases(field.name)}
    assert places >= {"gym.make", "vector, 1024 envs", "SB3, 8 envs", "evaluate, 256 races"}


def test_a_new_flag_is_tried_and_a_new_number_asks_for_a_value(monkeypatch):
    for name, default in (("rain", False), ("fuel", 3)):
        monkeypatch.setitem(env_cases.OPTIONS, name, type(default))
        monkeypatch.setitem(env_cases.DEFAULTS, name, default)
    assert env_cases.values_to_try("rain") == {"True": True}
    with pytest.raises(KeyError, match="fuel needs a value"):
        env_cases.values_to_try("fuel")


def test_each_public_callable_is_timed_or_listed_once():
    public = [name for name in carrace_gym.__all__ if callable(getattr(carrace_gym, name))]
    accounted_for = [
        *{case.what for case in function_cases.function_cases()},
        *function_cases.TIMED_AS_INTERFACES,
        *function_cases.RACE_IN_OTHER_PROCESSES,
        *function_cases.DO_NO_RACING,
    ]
    assert sorted(accounted_for) == sorted(public)


def test_in_miniature_it_times_an_option_through_each_interface(monkeypatch):
    monkeypatch.setattr(survey, "_STRETCH_SECONDS", 0)
    monkeypatch.setattr(survey, "_CASE_SECONDS", 0)
    # Eight cars would need kernels of their own.
    cases = [
        case for case in env_cases.option_cases("max_episode_steps") if "8 cars" not in case.where
    ]
    rows = survey.survey(cases)
    assert len({row["where"] for row in rows}) == len(INTERFACES) - 1 + 2  # and evaluate's sizes
    assert all(0 < row["times_as_long"] < np.inf for row in rows)


def test_the_table_has_the_worst_place_of_each_of_the_worst_things(monkeypatch):
    now = 0.0

    def costing(seconds):
        def workload():
            nonlocal now
            now += seconds
            return 1

        return lambda: workload

    monkeypatch.setattr(survey.time, "process_time", lambda: now)
    cases = [
        survey.Case(
            f"cost {cost}", f"size {size}", "plain", costing(cost * size / 64), costing(1 / 64)
        )
        for cost, size in itertools.product(range(1, 13), (1, 5))
    ]
    expected = [[f"cost {cost}", "size 5", "plain", str(5 * cost)] for cost in range(12, 2, -1)]
    assert cliff_table(survey.survey(cases)).rows == expected


def test_the_races_that_end_by_chance_do_so_in_one_step_of_32_and_not_in_step():
    envs = gym.make_vec("CarRace-v0", 64, end_when=by_chance, autoreset_mode="SameStep")
    envs.reset(seed=0)
    actions = np.random.default_rng(0).integers(9, size=(200, 64))
    ended = np.array([envs.step(row)[2] for row in actions])
    assert 1 / ended.mean() == pytest.approx(32, rel=0.15)
    assert ended.sum(axis=1).max() < 12
