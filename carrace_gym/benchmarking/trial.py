"""One run of one method on one task, in a process that it has to itself."""

import contextlib
import dataclasses
import inspect
import pickle
import random
import sys
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.interface import Agent
from carrace_gym.agents.loading import load_agent
from carrace_gym.benchmarking.budget import Budget, BudgetSpent, MeteredTask
from carrace_gym.benchmarking.methods import CURVE_POINTS, Method
from carrace_gym.benchmarking.tasks import BenchmarkTask
from carrace_gym.benchmarking.yardstick import REFERENCE, yardstick
from carrace_gym.runtime.copies import independent_copy
from carrace_gym.runtime.plugins import failure, load_plugin
from carrace_gym.sim.meter import StepMeter

_LATEST = 1.1  # of the time budget: a method may finish the update that it is in
TOO_LATE = "Its budget ran out before it gave an agent."


@dataclass(frozen=True)
class Trial:
    method: str
    task: BenchmarkTask
    budget: Budget
    seed: int
    code: bytes = field(repr=False)  # the method, pickled in this same call of `benchmark`
    digest: str = ""  # of that code
    is_ours: bool = False
    file: str = ""  # whose lines an error names
    plugins: tuple[str, ...] = ()
    path: tuple[str, ...] = ()  # from which it imports
    steps: int | None = None  # what the method is told, in place of its whole budget


@dataclass(frozen=True)
class Outcome:
    """What came of a trial. One that failed has an `error`, and no score."""

    method: str
    task: str
    budget: Budget
    seed: int
    score: float | None = None
    steps: int = 0
    seconds: float = 0.0  # of CPU time, as on the reference machine
    yardstick: float | None = None  # that of the machine which ran it
    error: str | None = None
    curve: list[tuple[float, float]] = field(default_factory=list)  # (fraction spent, score)
    clip: dict[str, Any] | None = field(default=None, repr=False)
    is_stored: bool = False  # whether it came with the package


def outcome_of(trial: Trial, **found: Any) -> Outcome:
    return Outcome(trial.method, trial.task.name, trial.budget, trial.seed, **found)


def run_trial(trial: Trial) -> Outcome:
    task = MeteredTask(trial.task, trial.seed, trial.budget, REFERENCE / yardstick(), trial.steps)
    _ = trial.task.test_configs
    StepMeter.active, spent = task, 0.0
    try:
        with task.compiling.running():
            for plugin in filter(lambda file: Path(file).exists(), trial.plugins):
                load_plugin(plugin)
            method = pickle.loads(trial.code)
            _seed_global_generators(trial.seed)
            try:
                agent, earlier = _trained(method, task)
            finally:
                spent = task.seconds
        task.close()
        found = _tested(trial, agent, earlier) if agent else {"error": TOO_LATE}
    except BaseException as error:  # this process has no Ctrl-C of its own
        traceback.print_exc()
        found = {"error": failure(error, Path(trial.file))}
    finally:
        StepMeter.active = None
    found = {"error": task.broken_rule} if task.broken_rule else found
    cost = {"steps": task.steps_done, "seconds": round(spent, 3)}
    return outcome_of(trial, **found, **cost, yardstick=round(yardstick(), 6))


def _seed_global_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def _trained(method: Method, task: MeteredTask) -> tuple[Any, list[tuple[float, Agent]]]:
    """The agent to test, and copies of earlier ones with the fraction that had been spent."""
    latest, earlier = None, list[tuple[float, Agent]]()

    def take(agent: Any) -> None:
        nonlocal latest
        if task.seconds > _LATEST * task.most_seconds:
            raise BudgetSpent
        latest, began = agent, task.seconds
        if not earlier or int(task.done * CURVE_POINTS) > int(earlier[-1][0] * CURVE_POINTS):
            loaded = _loaded(agent)
            with contextlib.suppress(Exception):  # what cannot be copied has no curve
                is_fixed = isinstance(loaded, Controller)
                earlier.append((task.done, loaded if is_fixed else independent_copy(loaded)))
            task.set_clock_back(began)

    with contextlib.suppress(BudgetSpent):
        given = method(task, task.seed)
        if given is None:
            raise ValueError("The method returned nothing. It must return or yield an agent.")
        try:
            while inspect.isgenerator(given):
                take(next(given))
        except StopIteration as end:
            if (given := end.value) is None and latest is None:
                raise ValueError("The method yielded no agent.") from None
        if given is not None:
            take(given)
    if task.seconds > _LATEST * task.most_seconds:  # it may have changed its agent since
        latest = earlier[-1][1] if earlier else None
    return latest if latest is None else _loaded(latest), earlier


def _loaded(agent: Any) -> Agent:
    """Loading a model tries its wrappers in a few steps, which are not the method's."""
    meter, StepMeter.active = StepMeter.active, None
    try:
        return load_agent(agent)
    finally:
        StepMeter.active = meter


def _tested(trial: Trial, agent: Agent, earlier: list[tuple[float, Agent]]) -> dict[str, Any]:
    """The curve comes last, so that nothing of the test can reach the method or its result."""
    task, score = trial.task, trial.task.score(agent)
    races = -(-task.races // CURVE_POINTS)
    curve = [
        (round(done, 3), round(task.score(own, races), 2)) for done, own in earlier if done < 1
    ]
    return {"score": score, "curve": curve, "clip": task.clip(agent, trial.method)}


def warm_up(trial: Trial) -> None:
    """Load what a trial will need. Only our own methods may run here, since they keep no state."""
    small = dataclasses.replace(trial.task, steps=24_000, races=1)
    code = trial.code if trial.is_ours else pickle.dumps(_a_few_steps)
    run_trial(Trial("", small, "steps", 0, code))


def _a_few_steps(task: MeteredTask, seed: int) -> Controller:
    for env in (task.make_env(), task.make_vec_env(2)):
        env.step(env.action_space.sample())
    agent = Controller(task.network(), np.zeros(task.network().genes))
    task.returns([agent])
    return agent
