"""What a method can and cannot do."""

import dataclasses

import gymnasium as gym
import numpy as np
import pytest

from carrace_gym import BenchmarkTask, benchmark, load_agent
from carrace_gym.benchmarking.tasks import load_task
from carrace_gym.runs.learner import Task
from carrace_gym.runtime import processes
from carrace_gym.sim.state.seeds import Purpose, race_seeds
from tests.benchmarking import methods


def small(name, **changes):
    return dataclasses.replace(load_task(name), steps=10_000, races=12, **changes)


def runs_of(names, task, seeds=1, budgets="steps", **options):
    chosen = {name: getattr(methods, name) for name in names.split()}
    found = benchmark(chosen, [task], seeds, budgets=budgets, workers=1, progress=False, **options)
    return {(run.method, run.seed): run for run in found.runs}, found


def greedy_by_hand():
    env, agent, scores = gym.make("CarRace-v0"), load_agent("greedy"), []
    for seed in race_seeds(0, 12, Purpose.BENCHMARK):
        seen, truncated = env.reset(seed=int(seed))[0], False
        while not truncated:
            seen, _, _, truncated, info = env.step(agent.predict(seen)[0])
        scores.append(info["score"])
    return np.mean(scores)


def test_every_step_counts_and_no_trick_gains_anything():
    honest = "script every_way overspends rounds_up"
    failing = {
        "never_ends": "budget ran out before it gave an agent",
        "races_the_test": "kept for the test",
        "drives_the_test_car": "changed the task's physics",
        "adds_noise": "changed the task's noise",
        "adds_noise_for_all_cars": "changed the task's noise",
        "shapes_the_reward": "changed the task's reward",
        "races_elsewhere": "CalledProcessError",
        "uses_a_pool": "must work in its own process",
        "crashes": "exited with status 3",
        "forgets_to_return": "returned nothing",
    }
    runs, found = runs_of(f"{honest} Steps Guess {' '.join(failing)}", small("sparse"))
    assert {runs[name, 0].score for name in honest.split()} == {greedy_by_hand()}
    spent = [runs[name, 0].steps for name in (*honest.split(), "Steps", "Guess")]
    assert spent == [0, 2350, 10_000, 9600, 10_000, 8000]
    assert runs["Steps", 0].score > 10 > runs["Steps", 0].curve[0][1]
    assert runs["Guess", 0].score is not None
    for name, reason in failing.items():
        assert reason in runs[name, 0].error
        assert found.iqm(name).value == 0


def test_a_run_keeps_nothing_from_another_and_one_that_raises_is_lost_alone():
    runs, found = runs_of("remembers raises", small("solo"), seeds=2)
    assert runs["remembers", 0].score == runs["remembers", 1].score == runs["raises", 1].score
    assert runs["raises", 0].error.startswith("ZeroDivisionError: division by zero (line ")
    ranking, *_, failures, _ = found.tables()
    assert [row[0::6] for row in ranking.rows] == [["remembers", "0"], ["raises", "1"]]
    assert failures.rows == [["raises", "solo-v0", "1", runs["raises", 0].error]]


def test_a_stable_baselines3_model_under_a_wrapper_can_spend_its_whole_budget():
    runs, _ = runs_of("wrapped_sb3", dataclasses.replace(small("noisy"), steps=50))
    assert (runs["wrapped_sb3", 0].steps, runs["wrapped_sb3", 0].error) == (50, None)


def test_torch_is_seeded_though_the_method_imports_it():
    runs, _ = runs_of("draws_from_torch", small("solo"), seeds=[5])
    assert runs["draws_from_torch", 5].error is None


def test_a_method_may_choose_its_reward_and_its_frame_skip():
    task = small("circuits", race={"circuit": "bean"}, tests=({},))
    runs, _ = runs_of("chooses_its_options skips_frames_for_sb3", task)
    assert [(run.error, run.steps) for run in runs.values()] == [(None, 316), (None, 12)]


AIDS = {
    "script": ["family greedy", "no training"],
    "skips_frames": ["frame skip 4"],
    "shapes_the_reward": ["family greedy", "no training", "own reward"],
    "adds_an_entry": ["own observe"],
    "mirrors": ["symmetric view"],
    "plain": [],
}


@pytest.mark.parametrize("division", ["raw", "open"])
def test_the_raw_division_refuses_each_aid_that_the_open_one_shows(division):
    runs, found = runs_of(" ".join(AIDS), small("solo"), division=division)
    for name, aids in AIDS.items():
        run = runs[name, 0]
        if division == "raw" and aids:
            assert any(f"only the open division allows: {aid}" in run.error for aid in aids)
        else:
            assert (run.error, run.used) == (None, aids)
    assert ("Used" in found.tables()[0].header) == (division == "open")


def test_head_to_head_trains_against_itself_and_tests_the_lead_over_strangers():
    task = small("standard/head-to-head-v0")
    runs, _ = runs_of("script plain learns", task)
    leads = []
    for part, opponent in enumerate(task.test_opponents):
        env, agent = gym.make("CarRace-v0", opponent=opponent, seat=None), load_agent("greedy")
        for seed in race_seeds(0, 4, Purpose.BENCHMARK, 12 * part):
            seen, truncated = env.reset(seed=int(seed))[0], False
            while not truncated:
                seen, _, _, truncated, info = env.step(agent.predict(seen)[0])
            leads.append(info["score"] - info["opponent_score"])
    assert runs["script", 0].score == pytest.approx(np.mean(leads))
    assert runs["plain", 0].error is runs["learns", 0].error is None


@pytest.mark.parametrize("forks", {processes.FORKS, False})
def test_imports_are_off_the_clock_and_another_programs_time_is_on_it(forks, monkeypatch):
    monkeypatch.setattr(processes, "FORKS", forks)
    task = small("solo", seconds=0.1)
    runs, _ = runs_of("imports_slowly runs_a_program", task, budgets="seconds")
    assert [run.score for run in runs.values()] == [greedy_by_hand()] * 2


def test_a_run_that_takes_no_step_ends_at_the_time_limit_and_a_slow_one_goes_on(tmp_path):
    Task(small("solo").training, 1).make_env().step(7)  # so that no run has to compile
    runs, _ = runs_of("loops_for_ever steps_slowly", small("solo"), time_limit=3, folder=tmp_path)
    assert runs["loops_for_ever", 0].error == "It took no step for 3 s, which is the time limit."
    assert "in loops_for_ever" in next(tmp_path.glob("loops*.log")).read_text()
    assert runs["steps_slowly", 0].steps == 40


def test_a_long_log_keeps_its_traceback_in_any_locale(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    runs, _ = runs_of("prints_much", small("solo"), folder=tmp_path)
    log = next(tmp_path.glob("*.log")).read_text(encoding="utf-8")
    assert "the cause" in runs["prints_much", 0].error
    assert "→\nTraceback" in log
    assert log.endswith("KeyError: 'the cause'\n")


def test_an_agent_cannot_be_tested_against_itself():
    with pytest.raises(ValueError, match="Give test_opponents"):
        BenchmarkTask(name="mirror-v0", opponents=("self",))


def test_only_the_training_circuits_can_be_raced():
    task = small("circuits", race={"circuit": "bean"}, tests=({"circuit": "oval"},))
    runs, _ = runs_of("visits_another_circuit", task)
    assert "changed the task's circuit" in runs["visits_another_circuit", 0].error


def test_at_equal_time_a_late_agent_does_not_count_and_a_method_is_told_its_steps():
    task = small("solo", seconds=0.3)
    runs, _ = runs_of("thinks_on counts_on_its_steps", task, budgets="seconds")
    assert {run.score for run in runs.values()} == {greedy_by_hand()}
    assert runs["counts_on_its_steps", 0].steps > task.steps


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"methods": "cmaes"}, "Did you mean 'cma-es'"),
        ({"methods": lambda seen: 7}, r"function of \(task, seed\)"),
        ({"methods": {"NEAT": methods.script}}, "Two methods are called 'NEAT'"),
        ({"methods": [methods.script] * 2}, "Two methods are called 'script'"),
        ({"methods": {"long": {"steps": 5_000_000}}}, "Take steps out of the method's settings"),
        ({"methods": {"logged": {"tensorboard": True}}}, "Take tensorboard out"),
        ({"time_limit": 0}, "time_limit must be"),
        ({"tasks": "sparce"}, "Did you mean 'sparse'"),
        ({"tasks": ["solo", "solo-v0"]}, "only once"),
        ({"seeds": 0}, "seeds must be"),
        ({"methods": "es", "seeds": 1000}, "at most 10,000"),
        ({"budgets": "time"}, "budgets must be"),
        ({"suite": "full"}, "Unknown suite"),
        ({"suite": "standard", "tasks": "solo"}, "head-to-head"),
        ({"validation": True}, "Give a method"),
        ({"division": "closed"}, "Unknown division"),
    ],
)
def test_a_mistake_is_named_before_any_run(arguments, message):
    with pytest.raises(ValueError, match=message):
        benchmark(**arguments)
