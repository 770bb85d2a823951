"""A batch of races as a learner meets them: seeds, seats, opponents and noise, race after race."""

import copy
import dataclasses
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from carrace_gym.agents.compatibility import check_layout
from carrace_gym.agents.interface import Agent, AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.agents.python.adapters import PythonAgent
from carrace_gym.rollout.drivers import Drivers
from carrace_gym.sim.batch import Lineup
from carrace_gym.sim.batches import new_batch
from carrace_gym.sim.config import RaceConfig, Seat
from carrace_gym.sim.field.noise import NoiseLike
from carrace_gym.sim.field.tracks import checked_cars
from carrace_gym.sim.kernels import Integers
from carrace_gym.sim.seeds import Purpose, consecutive_seeds, following_seeds, race_seeds
from carrace_gym.sim.state import OPPONENT, OWN
from carrace_gym.sim.streams import Streams, Topic, hashed
from carrace_gym.sim.trails import Trails
from carrace_gym.validation.checks import unknown

OpponentLike: TypeAlias = AgentLike | Sequence[AgentLike | None] | None
Pool: TypeAlias = tuple[Agent | None, ...]

RESET_OPTIONS = ("waypoints", "cars")


def load_pool(opponent: OpponentLike) -> Pool:
    members: Any = opponent if isinstance(opponent, list | tuple) else [opponent]
    if not members:
        raise ValueError("An opponent pool needs at least one member; None means racing alone.")
    return tuple(None if member is None else load_agent(member) for member in members)


def draw_opponents(pools: Sequence[Pool], seeds: Streams) -> list[Agent | None]:
    draws = hashed(seeds, Topic.OPPONENT).tolist()
    return [pool[draw % len(pool)] for pool, draw in zip(pools, draws, strict=True)]


def draw_seats(seat: Seat, seeds: Streams) -> Integers:
    if seat == "random":
        return (hashed(seeds, Topic.SEAT) % 2).astype(np.int64)
    return np.full(len(seeds), seat)


class Races:
    """The state of an env. Changes of opponent and noise wait for each race's next start."""

    def __init__(
        self,
        count: int,
        config: RaceConfig,
        reward: str,
        opponent: OpponentLike,
        *,
        equal_terms: bool = False,
        count_behaviour: bool = False,
    ) -> None:
        game = dataclasses.replace(config.game, reward=reward, equal_terms=equal_terms)
        self.config = config
        self.batch = new_batch(count, game, count_behaviour)
        self.rivals = Drivers(self.batch, OPPONENT, [None] * count)
        self.trails: Trails | None = None
        self.started = False
        self.earlier_scores: list[float] = []  # for the env whose reward spans several races
        self.everyone = np.arange(count)
        self.seeded = False  # whether the user has ever given a seed
        self._waypoints = game.waypoints(config.waypoints)
        self._pools: list[Pool] = [(None,)] * count
        self.set_opponent(opponent, self.everyone)
        self.noise = [game.noise_rows(each, count) for each in (config.noise, None)]  # OWN, RIVAL

    def set_opponent(self, opponent: OpponentLike, races: Integers) -> None:
        pool = load_pool(opponent)
        check_layout(pool, self.batch.game.layout)
        for race in races.tolist():
            self._pools[race] = pool

    def set_noise(self, noise: NoiseLike, races: Integers) -> None:
        self.noise[OWN][races] = self.batch.game.noise_rows(noise, len(races))

    def reset_seeds(self, seed: int | None) -> Streams:
        """Until a seed is given, each reset draws afresh, so that copies of an env part ways."""
        if seed is not None:
            seeds, self.seeded = consecutive_seeds(seed, self.batch.count), True
            return seeds
        if self.seeded and self.started:
            return self.next_seeds()
        return race_seeds(secrets.randbits(64), self.batch.count, Purpose.TRAINING)

    def next_seeds(self) -> Streams:
        """Those of the races that follow the current ones."""
        return following_seeds(self.batch.column("seed"))

    def start(self, races: Integers, seeds: Streams, options: Mapping[str, Any]) -> None:
        """Begin some races. On an error, all are left as they were."""
        for name in options:
            if name not in RESET_OPTIONS:
                raise unknown("reset option", name, RESET_OPTIONS)
        drawn = draw_opponents([self._pools[race] for race in races.tolist()], seeds)
        duels = np.array([opponent is not None for opponent in drawn], np.bool_)
        waypoints, cars = options.get("waypoints"), options.get("cars")
        lineup = Lineup(
            seeds,
            draw_seats(self.config.seat, seeds),
            duels,
            noise=[rows[races] for rows in self.noise],
            waypoints=self._waypoints
            if waypoints is None
            else self.batch.game.waypoints(waypoints),
            cars=None if cars is None else checked_cars(cars, len(races), 2 if duels.any() else 1),
        )
        self.batch.start(races, lineup)
        opponents = self.rivals.agents
        for race, opponent in zip(races.tolist(), drawn, strict=True):
            opponents[race] = opponent
        if len(races) == len(opponents):
            for driver in self.rivals.python_drivers:
                driver.state = None  # no state outlives a full reset, so a seed fixes the race
        self.rivals.assign(opponents)
        self.started = True

    def copy(self) -> "Races":
        """An independent copy, with the opponents' memory, that shares the agents themselves."""
        pools = {id(pool): pool for pool in self._pools}.values()
        agents = [*self.rivals.agents, *(member for pool in pools for member in pool)]
        shared = [*agents, *(each.code for each in agents if isinstance(each, PythonAgent))]
        return copy.deepcopy(self, {id(each): each for each in (*shared, self.config)})


@dataclass(frozen=True)
class Snapshot:
    """An env's state at one moment. It can be restored any number of times."""

    races: Races

    def races_for(self, current: Races) -> Races:
        """A copy that can take the place of `current`."""
        theirs, ours = self.races.batch, current.batch
        if (theirs.count, theirs.game) != (ours.count, ours.game):
            raise ValueError(
                f"This snapshot is of {theirs.count} race(s) of {theirs.game}, and the env has "
                f"{ours.count} of {ours.game}."
            )
        if theirs.behaviour.size != ours.behaviour.size:
            raise ValueError("An env with a vector reward shares no snapshots with one without.")
        races = self.races.copy()
        races.batch.step_limit = ours.step_limit
        if current.trails is None:
            races.trails = None
        elif races.trails is None:
            races.trails = Trails(races.batch)
        return races
