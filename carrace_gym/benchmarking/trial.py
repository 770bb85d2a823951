"""One run of one method on one task, in a process that it has to itself."""

import contextlib
import dataclasses
import inspect
import math
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from carrace_gym.agents.compatibility import trained_with
from carrace_gym.agents.controller import Controller
from carrace_gym.agents.files import AGENT, agent_content
from carrace_gym.agents.interface import Agent, AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.benchmarking.budget import Budget, BudgetSpent, Division, MeteredTask
from carrace_gym.benchmarking.conditions import impose_conditions, seed_global_generators
from carrace_gym.benchmarking.methods import Method
from carrace_gym.benchmarking.outcomes import Outcome
from carrace_gym.benchmarking.parcels import Parcel
from carrace_gym.benchmarking.tasks import BenchmarkTask
from carrace_gym.benchmarking.yardstick import REFERENCE, yardstick
from carrace_gym.evaluation.decision_time import TIMED_RACES, decision_cost
from carrace_gym.io.formats import as_stored
from carrace_gym.runtime.copies import independent_copy
from carrace_gym.runtime.plugins import failure
from carrace_gym.runtime.processes import JobStuckError, Reply, Worker
from carrace_gym.runtime.worker import end_when_stuck
from carrace_gym.sim.meter import StepMeter

Earlier: TypeAlias = list[tuple[float, Agent]]  # each with the fraction that had been spent

_LATEST = 1.1  # of the time budget: a method may finish the update that it is in
TOO_LATE = "Its budget ran out before it gave an agent."
# A method that gives its agent only at its end, and too late, is told these shares of its budget.
_RETRIES = (0.95, 0.7)
TIME_LIMIT = 600.0  # seconds with no step
_CURVE_SHARE = 0.1  # of the test's races, for each point of the curve
# The families that take the whole observation, and know nothing else of the game.
_PLAIN_NETWORKS = ("mlp", "continuous-mlp", "normalised", "graph")


@dataclass(frozen=True)
class Trial:
    method: str
    task: BenchmarkTask
    division: Division
    budget: Budget
    seed: int
    parcel: Parcel
    time_limit: float


def outcome_of(trial: Trial, reply: Reply[dict[str, Any]]) -> Outcome:
    found = reply.value or {"error": str(reply.error)}
    if isinstance(reply.error, JobStuckError):
        found = {"error": f"It took no step for {trial.time_limit:g} s, which is the time limit."}
    return Outcome(
        *(trial.method, trial.task.name, trial.budget, trial.seed),
        division=trial.division,
        task_fields=trial.task.plain(),
        sources=trial.parcel.sources(reply.reads),
        ended_at=datetime.now(UTC).isoformat(timespec="milliseconds"),
        **found,
    )


def prepare_process() -> None:
    """All that a process has done before its trial, whatever the method and the task."""
    yardstick()


def see_through(worker: Worker, trial: Trial) -> Reply[dict[str, Any]]:
    reply = worker.call(_run_trial, trial, None)
    reached = trial.task.steps if trial.budget == "steps" else outcome_of(trial, reply).steps
    for share in _RETRIES:
        if outcome_of(trial, reply).error == TOO_LATE:
            again = worker.call(_run_trial, trial, max(int(share * reached), 1))
            reply = dataclasses.replace(again, reads=again.reads | reply.reads)
    return reply


def _run_trial(trial: Trial, steps: int | None) -> dict[str, Any]:
    """The fields of its outcome. The method is told `steps` in place of its whole budget."""
    pace = REFERENCE / yardstick()
    task = MeteredTask(trial.task, trial.seed, trial.budget, pace, steps, trial.division)
    _ = trial.task.test_configs  # made now, off the clock
    StepMeter.active = task
    spent = 0.0
    end_when_stuck(trial.time_limit, lambda: (task.steps_done, task.test_meter.steps_done))
    try:
        with task.off_the_clock.running():
            impose_conditions(task)
            method = trial.parcel.unpacked()
            seed_global_generators(trial.seed)
            try:
                agent, earlier = _trained(method, task)
            finally:
                spent = task.seconds
        task.close()
        found: dict[str, Any] = {"error": TOO_LATE}
        if agent:
            _note_aids(agent, task)
            found = _tested(trial, agent, earlier, pace)
    except BaseException as error:  # this process has no Ctrl-C of its own
        traceback.print_exc()
        found = {"error": failure(error, Path(trial.parcel.file))}
    if task.broken_rule:
        found = {"error": task.broken_rule}
    reported = {k: np.ma.masked_invalid(each).tolist() for k, each in task.reported.items()}
    return found | {
        "steps": task.steps_done,
        "seconds": round(spent, 3),
        "yardstick": round(yardstick(), 6),
        "used": sorted(task.used),
        "figures": {k: each for k, each in reported.items() if not isinstance(each, list)},
        "arrays": {k: each for k, each in reported.items() if isinstance(each, list)},
    }


def _trained(method: Method, task: MeteredTask) -> tuple[Agent | None, Earlier]:
    """The agent to test, and copies of earlier ones."""
    latest: AgentLike | None = None
    earlier: Earlier = []
    copied_at = -1

    def take(agent: Any) -> None:
        nonlocal latest, copied_at
        if task.seconds > _LATEST * task.most_seconds:
            raise BudgetSpent
        latest = agent
        began = task.seconds
        if task.marks_passed > copied_at:
            copied_at = task.marks_passed
            loaded = _loaded(agent)
            with contextlib.suppress(Exception):  # what cannot be copied has no curve
                is_fixed = isinstance(loaded, Controller)
                earlier.append((task.done, loaded if is_fixed else independent_copy(loaded)))
            if earlier:
                task.meet(earlier[-1][1])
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


@contextlib.contextmanager
def _unmetered() -> Iterator[None]:
    meter, StepMeter.active = StepMeter.active, None
    try:
        yield
    finally:
        StepMeter.active = meter


def _loaded(agent: AgentLike) -> Agent:
    """Loading a model tries its wrappers in a few steps, which are not the method's."""
    with _unmetered():
        return load_agent(agent)


def _note_aids(agent: Agent, task: MeteredTask) -> None:
    """Those that can be seen in the agent itself."""
    observe, frame_skip, _ = trained_with(agent)
    task.use_view(observe, frame_skip)
    if not task.steps_done:
        task.use("no training")
    if isinstance(agent, Controller) and agent.family.is_built_in:
        if agent.family.name not in _PLAIN_NETWORKS:
            task.use(f"family {agent.family.name}")
        if getattr(agent.family, "symmetric", False):
            task.use("symmetric view")


def _tested(trial: Trial, agent: Agent, earlier: Earlier, pace: float) -> dict[str, Any]:
    """The curve comes last, so that nothing of the test can reach the method or its result."""
    task = trial.task
    score = task.score(agent)
    races = math.ceil(task.races * _CURVE_SHARE)
    curve = [
        (round(done, 4), round(task.score(own, races), 2)) for done, own in earlier if done < 1
    ]
    found = {"score": score, "curve": curve, "clip": task.clip(agent, trial.method)}
    with _unmetered():
        cost = decision_cost(agent, races=min(TIMED_RACES, task.races), config=task.test_configs[0])
        if isinstance(agent, Controller):
            found["agent"] = as_stored(AGENT.labelled(agent_content(agent)))
    return found | {"decision_seconds": float(f"{cost * pace:.3g}")}
