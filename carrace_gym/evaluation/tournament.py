"""A round robin: every pair meets on the same seeds, once from each seat."""

import dataclasses
import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Unpack

import numpy as np

from carrace_gym.agents.compatibility import race_for
from carrace_gym.agents.python.scripts import ScriptAgent
from carrace_gym.evaluation.entries import Agents, named_entries
from carrace_gym.evaluation.jobs import TIME_LIMIT, Entry, Job, JobRunner
from carrace_gym.evaluation.scores import MOST_RACES, EvaluationOptions, evaluate
from carrace_gym.reports.comparison_tables import Summary, printed_tables, summary_of
from carrace_gym.reports.conditions import Provenance
from carrace_gym.reports.tables import Table, Tabular
from carrace_gym.rollout.rollout import Progress
from carrace_gym.sim.config import RaceConfig, lists_options
from carrace_gym.stats.estimates import Estimate, estimate, holm, paired_p_value
from carrace_gym.stats.ratings import ratings_and_intervals
from carrace_gym.validation.checks import whole_number

SIGNIFICANCE = 0.05
_MOST_RACES = 50_000_000  # in all: their scores are kept
_RACES_OF_A_SCRIPT = 2000  # by default, over all of its matches
_LEAST_RACES = 20


@dataclass(frozen=True)
class Match:
    """A pair's results, as `first` sees them. A seed's two races make one sample."""

    first: str
    second: str
    first_score: Estimate
    second_score: Estimate
    lead: Estimate
    wins: int  # races
    draws: int
    losses: int
    p_value: float  # of a paired t-test, with Holm's adjustment over the tournament

    @property
    def winner(self) -> str | None:
        """The name of the agent in the lead, or None unless the lead is significant."""
        if self.p_value >= SIGNIFICANCE:
            return None
        return self.first if self.lead.mean > 0 else self.second


@dataclass(frozen=True)
class Placing:
    """A row of the thesis's table 4.11, with a Bradley-Terry rating."""

    name: str
    wins: int  # matches
    draws: int
    losses: int
    points_for: float  # the sum of its mean scores
    points_against: float
    rating: float  # on Elo's scale, with mean 0: 400 more wins ten races to one
    rating_interval: tuple[float, float]  # 95%


@dataclass(frozen=True, repr=False)
class Tournament(Tabular):
    matches: list[Match]
    placings: list[Placing]  # by matches won, then drawn, then points
    provenance: Provenance
    forfeits: dict[str, str]  # the entries that failed, which are left out, each with its error

    def summary(self) -> Summary:
        """The results as plain data."""
        return {
            **summary_of(self.provenance, self.forfeits),
            "match_races": self.provenance.races,
            "placings": [dataclasses.asdict(placing) for placing in self.placings],
            "matches": [
                dataclasses.asdict(each) | {"winner": each.winner} for each in self.matches
            ],
        }

    def tables(self) -> list[Table]:
        return printed_tables(self.summary())

    def match(self, one: str, other: str) -> Match:
        for match in self.matches:
            if {match.first, match.second} == {one, other}:
                return match
        raise ValueError(f"{one!r} and {other!r} did not meet in this tournament.")


@lists_options
def tournament(
    agents: Agents,
    races: int | None = None,
    seed: int = 0,
    *,
    threads: int | None = None,
    progress: Progress | None = None,
    time_limit: float = TIME_LIMIT,
    **options: Unpack[EvaluationOptions],
) -> Tournament:
    """Play a round robin. Noise and human limits apply to both cars.

    Args:
        agents, time_limit: As for `compare`.
        races: For each pair, from each seat. By default 500, or fewer among many .py files.
        seed, threads, progress, options: As for `evaluate`, but with no `seat`.

    Returns:
        The `matches`, and the `placings` with their ratings on Elo's scale.
    """
    entries, runner = named_entries(agents), JobRunner(threads, progress, time_limit)
    config = race_for(entries.values(), options)
    if options.get("seat") is not None or config.seat != 0:
        raise ValueError("A tournament's races are from both seats, so it takes no seat.")
    if config.num_cars > 2:
        raise ValueError("A tournament's matches are duels, so it takes no num_cars.")
    return round_robin(entries, config, checked_match_races(entries, races), seed, runner)


def checked_match_races(entries: Mapping[str, Entry], races: int | None) -> int:
    """Python is slow, so by default a .py file has about 2,000 races however many it meets."""
    if len(entries) < 2:
        raise ValueError("A tournament needs at least two agents.")
    if races is None and any(isinstance(entry, ScriptAgent) for entry in entries.values()):
        races = min(500, max(_LEAST_RACES, _RACES_OF_A_SCRIPT // (2 * (len(entries) - 1))))
    most = min(MOST_RACES, _MOST_RACES // (len(entries) * (len(entries) - 1)))
    return whole_number("races", 500 if races is None else races, 1, most)


def round_robin(
    entries: Mapping[str, Entry], config: RaceConfig, races: int, seed: int, runner: JobRunner
) -> Tournament:
    config = config.changed(num_cars=2, seat=0)  # beside a comparison with more
    jobs = {
        (pair, seat): Job(
            evaluate,
            {name: entries[name] for name in pair},
            config.changed(seat=seat),
            races,
            seed,
            {"equal_terms": True},
        )
        for pair in itertools.combinations(entries, 2)
        for seat in (0, 1)
    }
    results = runner.run(jobs)
    names = [name for name in entries if name not in runner.forfeits]
    pairs = list(itertools.combinations(names, 2))
    provenance = Provenance.of(config, races, seed, entries)
    if not pairs:
        return Tournament([], [], provenance, runner.forfeits)
    played = [[results[pair, seat] for seat in (0, 1)] for pair in pairs]
    circuits = played[0][0].circuits
    # Each has shape (pairs, seats, races).
    own = np.array([[result.scores for result in seats] for seats in played])
    theirs = np.array([[result.opponent_scores for result in seats] for seats in played])
    leads = own - theirs
    p_values = holm([paired_p_value(lead.mean(axis=0), circuits) for lead in leads])
    matches = [
        Match(
            *pairs[index],
            first_score=estimate(own[index].mean(axis=0), circuits, config.ground.least_score),
            second_score=estimate(theirs[index].mean(axis=0), circuits, config.ground.least_score),
            lead=estimate(lead.mean(axis=0), circuits),
            wins=int((lead > 0).sum()),
            draws=int((lead == 0).sum()),
            losses=int((lead < 0).sum()),
            p_value=p_values[index],
        )
        for index, lead in enumerate(leads)
    ]
    ratings, intervals = ratings_and_intervals((np.sign(leads) + 1).sum(axis=1) / 2, circuits, seed)
    placings = [
        _placing(name, matches, rating, (low, high))
        for name, rating, (low, high) in zip(
            names, ratings.tolist(), intervals.tolist(), strict=True
        )
    ]
    placings.sort(key=lambda each: (-each.wins, -each.draws, -each.points_for))
    return Tournament(matches, placings, provenance, runner.forfeits)


def _placing(
    name: str, matches: list[Match], rating: float, interval: tuple[float, float]
) -> Placing:
    winners, points_for, points_against = [], 0.0, 0.0
    for match in matches:
        scores = {match.first: match.first_score.mean, match.second: match.second_score.mean}
        if name in scores:
            winners.append(match.winner)
            points_for += scores.pop(name)
            points_against += sum(scores.values())
    return Placing(
        name,
        wins=winners.count(name),
        draws=winners.count(None),
        losses=len(winners) - winners.count(name) - winners.count(None),
        points_for=points_for,
        points_against=points_against,
        rating=rating,
        rating_interval=interval,
    )
