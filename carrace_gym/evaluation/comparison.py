"""Several agents on the same races: alone, against scripted drivers, and against each other."""

import itertools
import os
import types
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from carrace_gym.agents.compatibility import race_for
from carrace_gym.agents.controller import Controller
from carrace_gym.agents.interface import Agent
from carrace_gym.evaluation.decision_time import TIMED_RACES, decision_cost
from carrace_gym.evaluation.entries import Agents, named_agents, named_entries
from carrace_gym.evaluation.jobs import TIME_LIMIT, Entry, Job, JobRunner
from carrace_gym.evaluation.scores import (
    MOST_RACES,
    Evaluation,
    EvaluationOptions,
    evaluate,
    evaluation_schedule,
)
from carrace_gym.evaluation.tournament import (
    SIGNIFICANCE,
    Tournament,
    checked_match_races,
    round_robin,
)
from carrace_gym.reports import comparison_tables, plots
from carrace_gym.reports.clips import Clip, clip_of, excerpt
from carrace_gym.reports.comparison_tables import (
    Summary,
    comparison_csv,
    printed_tables,
    summary_of,
)
from carrace_gym.reports.conditions import Provenance, is_helped, matchups_on
from carrace_gym.reports.curves import fingerprint, learning_curves
from carrace_gym.reports.exports import save_text
from carrace_gym.reports.pages import page
from carrace_gym.reports.tables import Record, Table, Tabular, shown
from carrace_gym.rollout.live import Driver, LiveRace
from carrace_gym.rollout.rollout import Progress
from carrace_gym.sim.circuits.loading import CircuitLike, load_circuit
from carrace_gym.sim.config import RaceConfig, lists_options
from carrace_gym.sim.ground import Ground
from carrace_gym.sim.state.arrays import Integers, Numbers
from carrace_gym.stats.estimates import Estimate, estimate, holm, paired_p_value, pareto_ranks
from carrace_gym.validation.checks import whole_number

_TRACED_STEPS = 400


@dataclass(frozen=True)
class Standing:
    """One agent's races in each matchup."""

    name: str
    results: Mapping[str, Evaluation]
    seconds_a_decision: float

    @property
    def race_means(self) -> Numbers:
        """The matchups share their seeds, so a seed's races make one sample."""
        means: Numbers = np.mean([each.scores for each in self.results.values()], axis=0)
        return means

    @property
    def circuits(self) -> Integers | None:
        return next(iter(self.results.values())).circuits

    @property
    def competition_score(self) -> Estimate:
        first = next(iter(self.results.values()))
        return estimate(self.race_means, self.circuits, first.least_score)

    def __repr__(self) -> str:
        scores = ", ".join(f"{matchup} {each.score}" for matchup, each in self.results.items())
        return f"<{self.name}: {scores}; CompetitionScore {self.competition_score}>"


class Comparison(Tabular, list[Standing]):
    """A list of standings, the best first, that prints as the tables of `carrace compare`.

    `tournament` is the round robin, if there was one. `forfeits` has the entries that failed, each
    with its error; they are in no other table.
    """

    def __init__(
        self,
        standings: Iterable[Standing],
        tournament: Tournament | None,
        provenance: Provenance,
        forfeits: dict[str, str],
        clips: Mapping[str, Clip],
        names: Mapping[str, str],
    ) -> None:
        super().__init__(sorted(standings, key=lambda standing: -standing.race_means.mean()))
        self.tournament, self.provenance, self.forfeits = tournament, provenance, forfeits
        self._clips, self._names = clips, names

    def summary(self) -> Summary:
        """The results as plain data: what `carrace compare --json` prints."""
        costs = [(-standing.race_means.mean(), standing.seconds_a_decision) for standing in self]
        rows = [
            {
                "name": standing.name,
                **{name: vars(result.score) for name, result in standing.results.items()},
                "competition_score": vars(standing.competition_score),
                "microseconds_a_decision": standing.seconds_a_decision * 1e6,
                "pareto_rank": rank,
            }
            for standing, rank in zip(self, pareto_ranks(np.reshape(costs, (-1, 2))), strict=True)
        ]
        return {
            **(self.tournament.summary() if self.tournament else {}),
            **summary_of(self.provenance, self.forfeits),
            "agents": rows,
            "differences": _differences(self),
        }

    def tables(self) -> list[Table]:
        return printed_tables(self.summary())

    def save_csv(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write a row for each agent, and for each forfeit."""
        save_text(path, comparison_csv(self.summary()), overwrite)

    def save_html(
        self,
        path: str | os.PathLike[str],
        overwrite: bool = False,
        *,
        curves: Iterable[str | os.PathLike[str]] = (),
        measure: str = "competition",
    ) -> None:
        """Write the report, with the learning curves of any runs. It needs the render extra."""
        summary = self.summary()
        report = page(
            "comparison.html",
            summary=summary,
            curves=learning_curves(curves, measure, self._names),
            measure=measure,
            clips=[self._clips[standing.name] for standing in self],
            significance=SIGNIFICANCE,
            tables=comparison_tables,
            shown=shown,
            plots=plots,
            versions=summary["versions"],
        )
        save_text(path, report, overwrite)


def _differences(standings: Sequence[Standing]) -> list[Record]:
    """Paired tests on the CompetitionScore."""
    pairs = list(itertools.combinations(standings, 2))
    gaps = [(first.race_means - second.race_means, first.circuits) for first, second in pairs]
    p_values = holm([paired_p_value(*gap) for gap in gaps])
    return [
        {"first": first.name, "second": second.name, "lead": vars(estimate(*gap)), "p_value": p}
        for (first, second), gap, p in zip(pairs, gaps, p_values, strict=True)
    ]


@lists_options
def compare(
    agents: Agents,
    races: int | None = None,
    seed: int = 0,
    *,
    threads: int | None = None,
    tournament: bool = False,
    progress: Progress | None = None,
    time_limit: float = TIME_LIMIT,
    **options: Unpack[EvaluationOptions],
) -> Comparison:
    """Race several agents on the same seeds: alone, against `sensible` and against `combined`.

    On a circuit, they race alone and against `follower`.

    Args:
        agents: A list of anything that `load_agent` takes, or a dict from names to those.
        tournament: Whether to play a round robin too.
        time_limit: The seconds that an agent from a .py file may spend on a race. Those race in
            processes of their own, and one that fails or is too slow forfeits.
        races, seed, threads, progress, options: As for `evaluate`. By default 500 races a matchup.

    Returns:
        A list of standings, the best first, with `summary`, `save_csv` and `save_html`.
    """
    entries, runner = named_entries(agents), JobRunner(threads, progress, time_limit)
    config = race_for(entries.values(), options)
    count, match_races = _race_counts(entries, races, tournament)
    jobs = _jobs_of(entries, config, count, seed)
    found = runner.run(jobs)
    played = round_robin(entries, config, match_races, seed, runner) if tournament else None
    matchups = matchups_on(config.ground)
    standings, clips, made = [], {}, {}
    for name in entries:
        if name not in runner.forfeits:
            results = {matchup: found[name, matchup] for matchup in matchups}
            standings.append(Standing(name, results, found[name, "cost"]))
            # Only a worker has seen what a .py file's agent says of its training.
            clips[name], made[name] = found[name, "trace"]
    provenance = Provenance.of(config, count, seed, made, matchups)
    compiled = {fingerprint(each): k for k, each in entries.items() if isinstance(each, Controller)}
    return Comparison(standings, played, provenance, runner.forfeits, clips, compiled)


def _race_counts(entries: dict[str, Entry], races: int | None, tournament: bool) -> tuple[int, int]:
    """How many races make each score, and how many each seat of each match."""
    count = whole_number("races", 500 if races is None else races, 1, MOST_RACES)
    return count, checked_match_races(entries, races) if tournament else 0


def races_in(entries: dict[str, Entry], races: int | None, tournament: bool, ground: Ground) -> int:
    """How many `compare` will report to its `progress`."""
    count, match_races = _race_counts(entries, races, tournament)
    return len(entries) * (count * len(matchups_on(ground)) + match_races * (len(entries) - 1))


def _jobs_of(
    entries: dict[str, Entry], config: RaceConfig, races: int, seed: int
) -> dict[tuple[str, str], Job]:
    """By the entry's name, and a matchup or "cost" or "trace"."""
    opponents = matchups_on(config.ground)
    # A noise for each race fits no other count of races.
    quiet = config.changed(noise=config.noise[0]) if isinstance(config.noise, tuple) else config
    short = quiet.changed(max_episode_steps=min(config.steps, _TRACED_STEPS))
    duel = {"opponent": list(opponents.values())[1]}
    jobs = {}
    for name, entry in entries.items():
        own = {name: entry}
        for matchup, opponent in opponents.items():
            jobs[name, matchup] = Job(evaluate, own, config, races, seed, {"opponent": opponent})
        jobs[name, "cost"] = Job(
            decision_cost, own, quiet, min(races, TIMED_RACES), seed, duel, False
        )
        jobs[name, "trace"] = Job(_trace, own, short, 1, seed, {"name": name}, False)
    return jobs


def _trace(
    agent: Agent, *, name: str, threads: int | None, progress: Progress, **options: Any
) -> tuple[Clip, object]:
    family = agent.family if isinstance(agent, Controller) and is_helped(agent) else None
    made = types.SimpleNamespace(made=getattr(agent, "made", {}), family=family)
    schedule = evaluation_schedule(agent, **options)
    race = LiveRace(schedule.config, int(schedule.seeds[0]), [Driver(name, schedule.agents[0])])
    return excerpt(clip_of(race.scenes())), made


def cross_scores(
    agents: Agents, circuits: Iterable[CircuitLike], **options: Any
) -> dict[str, list[Estimate]]:
    """Each agent's progress on each circuit. `options` are those of `evaluate`."""
    loaded = [load_circuit(circuit) for circuit in circuits]
    return {
        name: [evaluate(agent, circuit=circuit, **options).score for circuit in loaded]
        for name, agent in named_agents(agents).items()
    }
