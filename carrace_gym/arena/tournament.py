"""A round robin: every pair meets on the same seeds, once from each seat."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.arena.comparison import Entrants, named_agents
from carrace_gym.arena.evaluation import evaluate
from carrace_gym.arena.heats import Progress
from carrace_gym.arena.statistics import Estimate, estimate, holm, paired_p_value

SIGNIFICANCE = 0.05
_ELO_PER_UNIT = 400 / math.log(10)
_RESAMPLES = 200


@dataclass(frozen=True)
class Match:
    """As `first` sees it. A seed's two races make one sample of each estimate."""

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
        """None unless the lead is significant."""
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
    rating_interval: tuple[float, float]  # 95%, by resampling the seeds


@dataclass(frozen=True)
class Tournament:
    matches: list[Match]
    placings: list[Placing]  # by matches won, then drawn, then points

    def lead(self, name: str, over: str) -> float:
        match = self.match(name, over)
        return match.lead.mean if match.first == name else -match.lead.mean

    def match(self, one: str, other: str) -> Match:
        for match in self.matches:
            if {match.first, match.second} == {one, other}:
                return match
        raise ValueError(f"{one!r} and {other!r} did not meet in this tournament.")


def tournament(
    agents: Entrants,
    races: int = 500,
    seed: int = 0,
    rules: str = "cec2007",
    threads: int | None = None,
    *,
    progress: Progress | None = None,
    **env_options: Any,
) -> Tournament:
    """Each pair runs `races` races from each seat. `env_options` are those of `evaluate`."""
    options = {"progress": progress, **env_options}
    named = named_agents(agents)
    if len(named) < 2:
        raise ValueError("A tournament needs at least two agents.")
    pairs = list(itertools.combinations(named, 2))
    played = [
        [
            evaluate(named[one], named[other], races, seed, rules, threads, seat=seat, **options)
            for seat in (0, 1)
        ]
        for one, other in pairs
    ]
    # Each has shape (pairs, seats, races).
    own = np.array([[result.scores for result in seats] for seats in played])
    theirs = np.array([[result.opponent_scores for result in seats] for seats in played])
    leads = own - theirs
    p_values = holm([paired_p_value(lead.mean(axis=0)) for lead in leads])
    matches = [
        Match(
            *pairs[index],
            first_score=estimate(own[index].mean(axis=0)),
            second_score=estimate(theirs[index].mean(axis=0)),
            lead=estimate(lead.mean(axis=0)),
            wins=int((lead > 0).sum()),
            draws=int((lead == 0).sum()),
            losses=int((lead < 0).sum()),
            p_value=p_values[index],
        )
        for index, lead in enumerate(leads)
    ]
    shares = (np.sign(leads) + 1).mean(axis=1) / 2  # of each seed's races won; a draw is half
    resamples = np.random.default_rng(seed).integers(races, size=(_RESAMPLES, races))
    spread = [bradley_terry(shares[:, rows].mean(axis=1), 2 * races) for rows in resamples]
    ratings = bradley_terry(shares.mean(axis=1), 2 * races)
    intervals = np.percentile(spread, [2.5, 97.5], axis=0).T
    placings = [
        _placing(name, matches, rating, (low, high))
        for name, rating, (low, high) in zip(
            named, ratings.tolist(), intervals.tolist(), strict=True
        )
    ]
    placings.sort(key=lambda each: (-each.wins, -each.draws, -each.points_for))
    return Tournament(matches, placings)


def bradley_terry(shares: NDArray[np.float64], races: int) -> NDArray[np.float64]:
    """Ratings from the share of `races` that the first of each pair won, in combinations' order."""
    import choix  # slow to import

    count = math.isqrt(2 * len(shares)) + 1
    first, second = np.triu_indices(count, 1)
    wins = np.zeros((count, count))
    # One imagined draw a pair keeps the rating of an agent that always wins finite.
    wins[first, second], wins[second, first] = shares * races + 0.5, (1 - shares) * races + 0.5
    strengths: NDArray[np.float64] = choix.ilsr_pairwise_dense(wins, max_iter=10_000)
    return _ELO_PER_UNIT * strengths


def _placing(
    name: str, matches: list[Match], rating: float, interval: tuple[float, float]
) -> Placing:
    own = [match for match in matches if name in (match.first, match.second)]
    winners = [match.winner for match in own]
    scores = [(match.first_score.mean, match.second_score.mean) for match in own]
    sides = [int(match.second == name) for match in own]
    return Placing(
        name,
        wins=winners.count(name),
        draws=winners.count(None),
        losses=len(own) - winners.count(name) - winners.count(None),
        points_for=sum(pair[side] for pair, side in zip(scores, sides, strict=True)),
        points_against=sum(pair[1 - side] for pair, side in zip(scores, sides, strict=True)),
        rating=rating,
        rating_interval=interval,
    )
