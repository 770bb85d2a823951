"""The verdicts on the standard suite's claims. They were fixed before the runs were made."""

from collections.abc import Callable

from baselines.benchmark.entries import COMPARED, tasks_by_ground
from carrace_gym import Benchmark
from carrace_gym.benchmarking.budget import Budget, Division
from carrace_gym.benchmarking.methods import BASELINES
from carrace_gym.reports.tables import Table
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.stats.aggregates import Aggregate, Values, bootstrapped, interquartile_mean

DUEL, SPARSE = "standard/duel-v0", "standard/sparse-v0"
INPUTS = "In the open field, the aids of the open division matter more than the method."


def _lead(first: Numbers, second: Numbers) -> Values:
    return interquartile_mean(first) - interquartile_mean(second)


def _lost_lead(learned: Numbers, evolved: Numbers, *with_a_dense_reward: Numbers) -> Values:
    return _lead(*with_a_dense_reward) - _lead(learned, evolved)


def _aids_less_method(*tables: Numbers) -> Values:
    """What the two methods gain in the open division, less how far apart they are."""
    raw_learned, raw_evolved, open_learned, open_evolved = map(interquartile_mean, tables)
    gain = (open_learned + open_evolved - raw_learned - raw_evolved) / 2
    return gain - abs(raw_learned + open_learned - raw_evolved - open_evolved) / 2


def verdict(margin: Aggregate) -> str:
    return "Holds" if margin.low > 0 else "Overturned" if margin.high < 0 else "Not enough evidence"


def margins(results: Callable[[Division], Benchmark], budget: Budget) -> dict[str, Aggregate]:
    """By claim. Each is positive if the claim is true. Those of a task are of the raw division."""
    tasks = results("raw").tasks

    def scores(division: Division, *names: str) -> list[Numbers]:
        """Those of learning, and of evolution."""
        by_label = {each.name: each for each in results(division).rankings[budget].contenders}
        columns = [list(tasks).index(name) for name in names]
        return [by_label[BASELINES[name].label].normalised[:, columns] for name in COMPARED]

    found = {}
    for name, task in tasks.items():
        learned, evolved = scores("raw", name)
        if name == DUEL:
            found[task.claim] = bootstrapped(_lead, learned, evolved)
        elif name == SPARSE:
            found[task.claim] = bootstrapped(_lost_lead, learned, evolved, *scores("raw", DUEL))
        else:
            found[task.claim] = bootstrapped(_lead, evolved, learned)
    field = [task.name for task in tasks_by_ground("standard")["field"]]
    found[INPUTS] = bootstrapped(_aids_less_method, *scores("raw", *field), *scores("open", *field))
    return found


def claim_table(results: Callable[[Division], Benchmark]) -> Table:
    by_steps, by_time = margins(results, "steps"), margins(results, "seconds")
    rows = [
        [claim, *(f"{verdict(each[claim])}: {each[claim]}" for each in (by_steps, by_time))]
        for claim in by_steps
    ]
    return Table("", ["Claim", "At equal steps", "At equal time"], rows, numeric=False)
