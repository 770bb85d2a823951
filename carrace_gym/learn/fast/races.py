"""A group of races, as `ppo.Envs`."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.families.symmetry import FEATURES, is_mirrored, symmetric_columns
from carrace_gym.jit.compile import array_kernel
from carrace_gym.learn.fast.network import Matrix
from carrace_gym.learn.fast.ppo import Endings
from carrace_gym.rollout.episodes import Episodes, OpponentLike
from carrace_gym.sim.actions import MIRRORED_ACTIONS, STEER
from carrace_gym.sim.arrays import Integers, Numbers, Observations, Scores
from carrace_gym.sim.circuits.circuit import Circuit
from carrace_gym.sim.config import RaceConfig
from carrace_gym.sim.observation import SPEED_UNIT, Obs
from carrace_gym.sim.seeds import consecutive_seeds, following_seeds
from carrace_gym.sim.streams import Streams

_CRAWL = 2.5 / SPEED_UNIT  # from this speed on, a car pays nothing for crawling
_MIRRORED = np.array(MIRRORED_ACTIONS)


def scattered_cars(circuit: Circuit, cars: int, random: np.random.Generator) -> Numbers:
    """Cars at rest, a little apart, anywhere across the road and facing any way."""
    gates = (random.integers(len(circuit.left)) + 2 * np.arange(cars)) % len(circuit.left)
    shares = random.uniform(0.1, 0.9, (cars, 1))
    places = shares * circuit.left[gates] + (1 - shares) * circuit.right[gates]
    headings = random.uniform(-np.pi, np.pi, cars)
    return np.column_stack([places, np.zeros((cars, 2)), headings, np.zeros(cars)])


class Races:
    """With the symmetric view, the learner's left is whichever side the waypoint is on.

    The learner has one car in each of `count` races; or with `all_seats`, every car. `scattered` is
    the share of races that begin anywhere on their circuit.
    """

    def __init__(
        self,
        config: RaceConfig,
        count: int,
        reward: str,
        symmetric: bool,
        all_seats: bool = False,
        scattered: float = 0.0,
    ) -> None:
        self.episodes = Episodes(config, count, [None], reward=reward, equal_terms=all_seats)
        self.episodes.step_limit = self._limit = config.steps
        self._symmetric, self._scattered = symmetric, scattered
        self._seats = config.num_cars if all_seats else 1
        self._rewards = np.empty(count * self._seats, np.float32)
        # The reward is `shaping` parts the env's, and otherwise points less the opponent's.
        self.shaping, self.opponent_point_cost = 1.0, 0.0
        self.forgiven = 0.0  # the share of a circuit's penalties that is paid back
        self.crawl_cost = self.car_contact_cost = 0.0  # a step
        self.place_bonus = 0.0  # for each place gained, and as much less for each lost

    def set_opponents(self, pool: OpponentLike) -> None:
        if self._seats == 1:
            self.episodes.set_opponent(pool, self.episodes.every_race)

    def reset(self, seed: int) -> None:
        self._begin(self.episodes.every_race, consecutive_seeds(seed, self.episodes.count))

    def _begin(self, races: Integers, seeds: Streams) -> None:
        episodes = self.episodes
        episodes.reset(races, seeds, {})
        if self._scattered:
            self._scatter(races, seeds)
        self._obs, _, own, other = self._report()
        self._scores, self._penalties = (own, other), self._penalties_now()
        self._places = self._places_now() if episodes.config.circuits else 0
        self._calm_steps = 0 if episodes.config.can_end_early else self._limit

    def _scatter(self, races: Integers, seeds: Streams) -> None:
        """Begin some of the new races again from anywhere, so that a car learns to recover."""
        episodes, random = self.episodes, np.random.default_rng(seeds[0])
        chosen = random.random(len(races)) < self._scattered
        if chosen.any():
            races, circuits = races[chosen], cast(list[Circuit], episodes.circuits)
            count = episodes.config.num_cars if episodes.duels[races].any() else 1
            cars = [scattered_cars(circuits[race], count, random) for race in races]
            episodes.reset(races, seeds[chosen], {"cars": cars})

    def _report(self) -> tuple[Observations, Numbers, Scores, Scores]:
        """Of the learner's cars, seat after seat: observations, rewards, scores and best others."""
        episodes, scores = self.episodes, self.episodes.car_scores
        parts = [
            (*episodes.observe(car), episodes.with_best_other(scores, car)[1])
            for car in range(self._seats)
        ]
        obs, rewards, own, others = map(np.concatenate, zip(*parts, strict=True))
        return obs, rewards, own, others

    def _penalties_now(self) -> Scores:
        return (self.episodes.car_progress - self.episodes.car_scores)[: self._seats].ravel()

    def _places_now(self) -> Any:
        return np.concatenate([self.episodes.standings(car)["place"] for car in range(self._seats)])

    def observe(self, inputs: Matrix) -> None:
        if self._symmetric:
            symmetric_columns(self._obs, inputs)
        else:
            inputs[:] = self._obs.T

    def step(self, actions: NDArray[Any]) -> tuple[Matrix, Endings | None]:
        self._obs, rewards, own, other = self._advance(self._as_the_cars_take(actions))
        _blend(
            rewards,
            own,
            other,
            *self._scores,
            self.shaping,
            self.opponent_point_cost,
            self._rewards,
        )
        self._scores = own, other
        if self.forgiven:
            before, self._penalties = self._penalties, self._penalties_now()
            self._rewards += self.forgiven * (self._penalties - before)
        if self.crawl_cost:
            slowness = 1 - np.abs(self._obs[:, Obs.SPEED]) / _CRAWL
            self._rewards -= self.crawl_cost * slowness.clip(0)
        if self.car_contact_cost:
            touching = self.episodes.touching[: self._seats].ravel()
            self._rewards -= (1 - self.forgiven) * self.car_contact_cost * touching
        if self.place_bonus:
            places, self._places = self._places, self._places_now()
            self._rewards += self.place_bonus * (places - self._places)
        self._calm_steps -= 1
        return self._rewards, None if self._calm_steps > 0 else self._endings()

    def _as_the_cars_take(self, actions: NDArray[Any]) -> NDArray[Any]:
        if actions.ndim == 1:
            return _unmirrored(self._obs, actions) if self._symmetric else actions
        sticks = actions.T.copy()
        if self._symmetric:
            sticks[self._obs[:, Obs.WAYPOINT_SIN] < 0, STEER] *= -1
        return sticks

    def _advance(self, actions: NDArray[Any]) -> tuple[Observations, Numbers, Scores, Scores]:
        if self._seats == 1:
            return self.episodes.step_all(actions)
        for car, own in enumerate(np.split(actions, self._seats)):
            self.episodes.set_actions(car, self.episodes.every_race, own)
        self.episodes.step_as_chosen()
        return self._report()

    def _endings(self) -> Endings | None:
        """A car that has crashed out ends an empty episode at each step until its race is over."""
        episodes = self.episodes
        is_time_up, racing = episodes.steps >= self._limit, episodes.racing[: self._seats]
        if not (ended := is_time_up | ~racing).any():
            return None
        inputs = np.empty(
            (FEATURES if self._symmetric else self._obs.shape[1], ended.size), np.float32
        )
        self.observe(inputs)
        if len(races := np.flatnonzero(is_time_up | episodes.over)):
            self._begin(races, following_seeds(episodes.seeds)[races])
        return Endings(ended.ravel(), (is_time_up & racing).ravel(), inputs)


@array_kernel
def _unmirrored(obs: Observations, actions: Integers) -> Integers:
    chosen = np.empty_like(actions)
    for race in range(len(actions)):
        chosen[race] = _MIRRORED[actions[race]] if is_mirrored(obs.T, race) else actions[race]
    return chosen


@array_kernel
def _blend(
    rewards: Numbers,
    score: Scores,
    other: Scores,
    score_before: Scores,
    other_before: Scores,
    shaping: float,
    cost: float,
    blended: Matrix,
) -> None:
    for race in range(len(rewards)):
        points = score[race] - score_before[race] - cost * (other[race] - other_before[race])
        blended[race] = shaping * rewards[race] + (1 - shaping) * points
