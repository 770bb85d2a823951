"""The state of an env: race after race, each with its own seed, opponent and noise."""

import copy
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np

from carrace_gym.agents.compatibility import check_layout, suited_to
from carrace_gym.agents.interface import Agent, AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.agents.python.adapters import PythonAgent
from carrace_gym.rollout.drivers import Lineup
from carrace_gym.rollout.rollout import Rollout
from carrace_gym.sim.arrays import Integers
from carrace_gym.sim.config import SCALAR_OPTIONS, RaceConfig
from carrace_gym.sim.field.noise import NoiseLike
from carrace_gym.sim.seeds import Purpose, consecutive_seeds, following_seeds, race_seeds
from carrace_gym.sim.state import OPPONENT
from carrace_gym.sim.streams import Streams, Topic, hashed, numbered
from carrace_gym.sim.tracks import load_track
from carrace_gym.validation.checks import unknown

OpponentLike: TypeAlias = AgentLike | Sequence[AgentLike | None] | None
Pool: TypeAlias = tuple[Agent | None, ...]

_FIXED_OPTIONS = ("circuit", "rules", "actions", "physics", "laps", *SCALAR_OPTIONS)
RESET_OPTIONS = ("waypoints", "cars", "circuit")


def load_pool(opponent: OpponentLike) -> Pool:
    members: Any = opponent if isinstance(opponent, list | tuple) else [opponent]
    if not members:
        raise ValueError("An opponent pool needs at least one member; None means racing alone.")
    return tuple(None if member is None else load_agent(member) for member in members)


def draw_opponents(pools: Sequence[Pool], seeds: Streams, config: RaceConfig) -> list[Lineup]:
    """Each of a race's other cars draws its own from the race's pool."""
    if len(set(map(id, pools))) == 1 and len(pools[0]) == 1:
        return [pools[0][0]] * len(pools)

    def drawn_for(car: int) -> list[Any]:
        draws = hashed(seeds, numbered(Topic.OPPONENT, car)).tolist()
        return [pool[draw % len(pool)] for pool, draw in zip(pools, draws, strict=True)]

    if config.num_cars == 2:
        return drawn_for(0)
    return list(zip(*map(drawn_for, range(config.num_cars - 1)), strict=True))


class Episodes(Rollout):
    """Changes of opponent and of noise wait for each race's next start."""

    def __init__(
        self, config: RaceConfig, count: int, opponent: OpponentLike, **options: Any
    ) -> None:
        pool = load_pool(opponent)
        sensed = (
            suited_to(config, pool).changed(actions=config.actions)
            if any(each is not None for each in pool)
            else config
        )
        fits = sensed.layout.begins_with(config.layout)
        super().__init__(config, count, sensed=sensed if fits else None, **options)
        self.started = False
        self.seeded = False  # whether the user has ever given a seed
        self.earlier_scores: list[float] = []  # for the env whose reward spans several races
        self._pools: list[Pool] = [(None,)] * count
        if opponent is None and config.num_cars > 2 and not self.equal_terms:
            raise ValueError(
                f"num_cars={config.num_cars} needs an opponent, or a list of them, for the other "
                "seats. To leave them empty until set_opponent, give opponent=[None]."
            )
        self.set_opponent(pool, self.every_race)
        noise_by_car = config.noise, *[None] * (config.num_cars - 1)
        self.noise = [self.ground.noise_rows(each, count) for each in noise_by_car]

    def set_opponent(self, opponent: OpponentLike, races: Integers) -> None:
        pool = load_pool(opponent)
        check_layout(pool, self.ground.layout)
        for race in races.tolist():
            self._pools[race] = pool

    def set_noise(self, noise: NoiseLike, races: Integers) -> None:
        self.noise[0][races] = self.ground.noise_rows(noise, len(races))

    def reset_seeds(self, seed: int | None) -> Streams:
        """The seeds for a reset. Until one is given each is fresh, so that copies part ways."""
        if seed is not None:
            seeds, self.seeded = consecutive_seeds(seed, self.count), True
            return seeds
        if self.seeded and self.started:
            return following_seeds(self.seeds)
        return race_seeds(secrets.randbits(64), self.count, Purpose.TRAINING)

    def reset(self, races: Integers, seeds: Streams, options: Mapping[str, Any]) -> None:
        """Begin some races, with the `options` of an env's `reset`."""
        for name in options.keys() - set(RESET_OPTIONS):
            raise unknown("reset option", name, RESET_OPTIONS)
        self.start(
            seeds,
            None,
            draw_opponents([self._pools[race] for race in races.tolist()], seeds, self.config),
            races=races,
            # On equal terms the caller drives all cars, so there is no opponent to go by.
            taken=np.ones((len(races), self.ground.num_cars - 1), np.bool_)
            if self.equal_terms
            else None,
            noise=[rows[races] for rows in self.noise],
            track=load_track(options.get("waypoints")),
            cars=options.get("cars"),
            circuit=options.get("circuit"),
        )
        self.started = True

    def info(self, car: int = 0) -> dict[str, Any]:
        """An env's info for one car of the first race."""
        score, other = self.with_best_other(self.car_scores, car)[:, 0].tolist()
        standing = {name: values.item(0) for name, values in self.standings(car).items()}
        return {"score": score, "opponent_score": other, **standing}

    def fixed_settings(self) -> dict[str, Any]:
        """What no reset changes, and so what a snapshot must share with an env."""
        fixed = {name: getattr(self.config, name) for name in _FIXED_OPTIONS}
        return fixed | {
            "rangefinders": self.ground.layout.rangefinders,
            "sensors": self.ground.layout.name,
            "num_envs": self.count,
            "reward": "a vector" if len(self.behaviour) else self.reward,
            "learning cars": self.ground.num_cars if self.equal_terms else 1,
        }

    def copy(self) -> Self:
        """An independent copy, with the opponents' memory, that shares the agents themselves."""
        pools = {id(pool): pool for pool in self._pools}.values()
        agents = [*self.drivers[OPPONENT].agents, *(member for pool in pools for member in pool)]
        shared = [*agents, *(each.code for each in agents if isinstance(each, PythonAgent))]
        return copy.deepcopy(self, {id(each): each for each in (*shared, self.config, self.ground)})


@dataclass(frozen=True)
class Snapshot:
    """An env's state at one moment. It can be restored any number of times."""

    episodes: Episodes

    def in_place_of(self, current: Episodes) -> Episodes:
        theirs, ours = self.episodes.fixed_settings(), current.fixed_settings()
        for name in (name for name in ours if ours[name] != theirs[name]):
            raise ValueError(
                f"This snapshot is of an env with {name}={theirs[name]!r}, and this env has "
                f"{name}={ours[name]!r}."
            )
        episodes = self.episodes.copy()
        episodes.step_limit = current.step_limit
        if current.trails is None:
            episodes.trails = None
        else:
            episodes.record_trails()
        return episodes
