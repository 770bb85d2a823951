"""The docs' tables of the benchmark's stored baselines."""

import functools
import json

from baselines.benchmark import TUNING, merit
from carrace_gym import Benchmark, benchmark
from carrace_gym.benchmarking.methods import BASELINES
from carrace_gym.benchmarking.tasks import TASKS
from carrace_gym.reports.tables import Table
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.stats.aggregates import Aggregate, Values, bootstrapped, interquartile_mean

# Those with the shared network. Tuning, and not the test, says which of each side is the best.
_SIDES = (("fast-ppo", "ppo", "a2c", "dqn-sac"), ("es", "cma-es"))
_SOLO, _DUEL = list(TASKS)[:2]


@functools.cache
def stored() -> Benchmark:
    return benchmark()


def _best(names: tuple[str, ...], budget: str) -> str:
    tried = json.loads(TUNING.read_text())[budget]
    return max(names, key=lambda name: max(map(merit, tried[name].values())))


def _lead(learned: Numbers, evolved: Numbers, *on_solo: Numbers) -> Values:
    lead = interquartile_mean(learned) - interquartile_mean(evolved)
    return lead - _lead(*on_solo) if on_solo else lead


def _verdict(shift: Aggregate, task: str) -> str:
    """The claims of solo and of duel favour learning, and the others evolution."""
    sign = 1 if task in (_SOLO, _DUEL) else -1
    low, high = sorted((sign * shift.low, sign * shift.high))
    return "Holds" if low > 0 else "Overturned" if high < 0 else "Not enough evidence"


def _claims(budget: str) -> Table:
    by_name = {each.name: each for each in stored().rankings[budget].contenders}
    sides = [by_name[BASELINES[_best(names, budget)].label] for names in _SIDES]
    rows = []
    for index, task in enumerate(TASKS):
        own, solo = ([each.normalised[:, at, None] for each in sides] for at in (index, 0))
        lead = bootstrapped(_lead, *own)
        shift = bootstrapped(_lead, *own, *solo) if index else lead
        rows.append([task, str(lead), str(shift) if index else "", _verdict(shift, task)])
    header = ["Task", f"{sides[0].name} less {sides[1].name}", "The change from solo", "The claim"]
    return Table("", header, rows)


def _tuning() -> Table:
    tried = json.loads(TUNING.read_text())
    rows = [
        [
            method.label,
            *(
                ", ".join(f"{merit(each):.2f}" for each in tried[budget][name].values())
                for budget in ("steps", "seconds")
            ),
        ]
        for name, method in BASELINES.items()
    ]
    return Table("", ["Method", "Its candidates at equal steps", "At equal time"], rows)


def benchmark_tables() -> dict[str, Table]:
    rows = [[f"`{k}`", task.claim, f"{task.low:g}", f"{task.high:g}"] for k, task in TASKS.items()]
    tasks = Table("", ["Task", "The claim that it tests", "0 is", "1 is"], rows, numeric=False)
    tables = {"benchmark-tasks": tasks, "benchmark-tuning": _tuning()}
    for budget, ranking in stored().rankings.items():
        overall, by_task = ranking.tables()
        tables[f"benchmark-{budget}"] = overall.columns((0, 1, 2, 3, 4, 6))
        tables[f"benchmark-{budget}-tasks"] = by_task
        tables[f"benchmark-{budget}-claims"] = _claims(budget)
    return tables
