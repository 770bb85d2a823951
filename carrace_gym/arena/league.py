"""Everything that one comparison finds, as tables and as plain data."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

from carrace_gym.agents.loading import load_agent
from carrace_gym.arena.comparison import Entrants, Standing, compare, named_agents, settings_on
from carrace_gym.arena.cost import decision_cost
from carrace_gym.arena.heats import Progress
from carrace_gym.arena.statistics import estimate, holm, paired_p_value, pareto_ranks
from carrace_gym.arena.tournament import tournament
from carrace_gym.runs import versions
from carrace_gym.sim.circuits.catalogue import CircuitsLike, load_circuits

League = dict[str, Any]  # what `carrace compare --json` prints


LEAGUE = (
    *("champion", "evolved", "ppo", "behavior", "dqn", "a2c", "neural"),
    *("combined", "sensible", "greedy", "random"),
)
CIRCUIT_LEAGUE = ("circuit-ppo", "fast", "follower", "careful", "ramming", "random")


def races_in_league(agents: int, races: int, head_to_head: bool, circuit: object = None) -> int:
    return races * agents * (len(settings_on(circuit)) + (agents - 1 if head_to_head else 0))


def league(
    agents: Entrants,
    races: int = 500,
    seed: int = 0,
    rules: str = "cec2007",
    threads: int | None = None,
    *,
    circuit: CircuitsLike = None,
    head_to_head: bool = False,
    progress: Progress | None = None,
    **env_options: Any,
) -> League:
    """The comparison, each agent's cost and Pareto rank, and the round robin if it is asked for."""
    named, circuits = named_agents(agents), load_circuits(circuit) or None
    rival = load_agent("sensible" if circuits is None else "follower")
    given = {name: value for name, value in env_options.items() if value is not None}
    options: dict[str, Any] = {"progress": progress, "circuit": circuits, **given}
    standings = compare(named, races, seed, rules, threads, **options)
    costs = [decision_cost(named[each.name], rival, circuit=circuits) for each in standings]
    scores = [standing.competition_score for standing in standings]
    ranks = pareto_ranks([(-score.mean, cost) for score, cost in zip(scores, costs, strict=True)])
    rows = [
        {
            "name": standing.name,
            **{name: vars(result.score) for name, result in standing.results.items()},
            "competition_score": vars(score),
            "microseconds_a_decision": cost * 1e6,
            "pareto_rank": rank,
        }
        for standing, score, cost, rank in zip(standings, scores, costs, ranks, strict=True)
    ]
    result = {"races": races, "seed": seed, "rules": rules, "versions": versions(), "agents": rows}
    if circuits is not None:
        result["circuits"] = [each.name for each in circuits]
    if given:
        result["options"] = {name: str(value) for name, value in given.items()}
    result["differences"] = _differences(standings)
    if head_to_head:
        ranked = {standing.name: named[standing.name] for standing in standings}
        played = tournament(ranked, races, seed, rules, threads, **options)
        result["placings"] = [dataclasses.asdict(placing) for placing in played.placings]
        result["matches"] = [
            dataclasses.asdict(match) | {"winner": match.winner} for match in played.matches
        ]
    return result


def _differences(standings: Sequence[Standing]) -> list[dict[str, Any]]:
    """Paired tests on the CompetitionScore."""
    pairs = list(itertools.combinations(standings, 2))
    gaps = [first.race_means - second.race_means for first, second in pairs]
    p_values = holm([paired_p_value(gap) for gap in gaps])
    return [
        {"first": first.name, "second": second.name, "lead": vars(estimate(gap)), "p_value": p}
        for (first, second), gap, p in zip(pairs, gaps, p_values, strict=True)
    ]
