"""A batch of races: the Python side of the simulator."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from carrace_gym.sim import kernels
from carrace_gym.sim.behaviour import BEHAVIOUR, Behaviours
from carrace_gym.sim.circuits.circuit import Circuit
from carrace_gym.sim.field.noise import NoiseRows
from carrace_gym.sim.field.tracks import CAR_COLUMNS
from carrace_gym.sim.ground import Game
from carrace_gym.sim.kernels import Geometry, Integers, Observations, Rewards, Scores
from carrace_gym.sim.race import DriverTable
from carrace_gym.sim.rules import REWARDS, RULES
from carrace_gym.sim.state import LANES, MEMORY, NOISE_FIELDS, NOISE_VECTOR, OUTSIDE, Blocks
from carrace_gym.sim.streams import Streams

Place: TypeAlias = tuple[Integers, Integers]  # some races' blocks and lanes

_ALL = slice(None)


@dataclass(frozen=True)
class Lineup:
    """How some races begin. Each array has a row a race, and is already checked."""

    seeds: Streams
    seats: Integers  # of the learner's car
    duels: NDArray[np.bool_]
    noise: Sequence[NoiseRows] = ()  # for the learner's car, then the rival's
    waypoints: Geometry | None = None  # one stored list for all of them
    cars: NDArray[np.float64] | None = None  # (races, 1 or 2 in order of seat, 6)


class RaceBatch(ABC):
    """Holds the state of `count` races. `car` below is OWN or RIVAL."""

    def __init__(self, count: int, game: Game, count_behaviour: bool = False) -> None:
        self.count = count
        self.game = game
        self.lap_scores = np.broadcast_to(np.inf, count)  # the open field has no laps
        self.width = len(game.layout.entries)
        self.geometry: Geometry = np.empty((0, 2))
        self.blocks: Blocks = np.zeros(-(-count // LANES), game.layout.block)
        self.score_type = self.blocks["cars"]["score"].dtype
        self.behaviour: Behaviours = np.zeros(
            (len(self.blocks), LANES * count_behaviour), BEHAVIOUR
        )
        self.blocks["lanes"] = np.minimum(count - LANES * np.arange(len(self.blocks)), LANES)
        self.blocks["buffers"]["driver"] = OUTSIDE
        setup, reward = self.blocks["setup"], REWARDS[game.reward]
        setup["reaction_delay"], setup["key_hold"] = game.reaction_delay, game.key_hold
        if game.reaction_delay > 0 or game.key_hold > 1:
            setup["limited_cars"] = 2 if game.equal_terms else 1
        setup["ring"] = RULES[game.rules].ring
        setup["next_waypoint_visible"] = game.next_waypoint_visible
        setup["reward_per_opponent_point"] = reward.per_opponent_point
        pays_advance = reward.pays_advance and not game.circuits
        setup["advanced_cars"] = pays_advance * (2 if game.equal_terms else 1)
        setup["reward_per_shaping"] = 1.0 if pays_advance else reward.per_pixel

    @property
    def step_limit(self) -> int | None:
        """The length of a race, if it has one. The dense reward settles up at its last step."""
        return int(self.blocks["setup"]["last_step"][0]) or None

    @step_limit.setter
    def step_limit(self, steps: int | None) -> None:
        self.blocks["setup"]["last_step"] = min(steps or 0, np.iinfo(np.int64).max)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # numba dispatches quickly only on the very dtype object that it has met before.
        blocks, behaviour = state["blocks"], state["conduct"]
        vars(self).update(
            state,
            blocks=blocks.view(state["game"].layout.block),
            behaviour=behaviour.view(BEHAVIOUR),
        )

    def start(self, races: Integers, lineup: Lineup) -> None:
        """Begin the races at these indices; the others go on undisturbed."""
        blocks, place = self.blocks, np.divmod(races, LANES)
        self._prepare(place, lineup)
        blocks["seed"][place] = lineup.seeds
        blocks["seat"][place] = lineup.seats
        blocks["duel"][place] = lineup.duels
        blocks["any_duel"] = blocks["duel"].any(axis=1)
        self._set_noise(place, lineup.noise)
        if self.behaviour.size:
            self.behaviour[place] = 0

        chosen = np.zeros((len(blocks), LANES), np.bool_)
        chosen[place] = True
        # Observing the others again would redraw their noise.
        obs, streams = blocks["buffers"]["observation"], blocks["noise"]["stream"]
        seen_before, streams_before = obs.copy(), streams.copy()
        kernels.start(blocks, self.geometry, chosen)
        np.copyto(obs, seen_before, where=~chosen[:, None, None])
        np.copyto(streams, streams_before, where=~chosen[:, None])

    @abstractmethod
    def _prepare(self, place: Place, lineup: Lineup) -> None:
        """Put the cars, and what else the ground needs, in place."""

    def _place_cars(self, place: Place, states: NDArray[np.float64]) -> None:
        for column, name in enumerate(CAR_COLUMNS):
            self.blocks["cars"][name][place[0], :, place[1]] = states[:, :, column]

    def _set_noise(self, place: Place, noise: Sequence[NoiseRows]) -> None:
        block, lane = place
        fields = self.blocks["noise"]["fields"].reshape(-1, 2, LANES, NOISE_FIELDS)
        fields[block, :, lane] = 0
        for car, rows in enumerate(noise):
            fields[block, car, lane] = rows
        self.blocks["noise"]["any"] = fields[..., :NOISE_VECTOR].any(axis=(2, 3))

    def run(
        self, drivers: DriverTable, opponents: DriverTable, steps: int, part: slice = _ALL
    ) -> None:
        """Let the drivers race. Threads can run different parts of `blocks` at once."""
        kernels.run(
            self.blocks[part], drivers, opponents, self.geometry, self.behaviour[part], steps
        )

    def report(self, car: int) -> tuple[Observations, Rewards, Scores]:
        """Fresh arrays of observations, the last step's rewards, and scores."""
        observations = np.empty((self.count, self.width), np.float32)
        rewards, scores = np.empty(self.count), np.empty(self.count, self.score_type)
        kernels.report(self.blocks, car, observations, rewards, scores)
        return observations, rewards, scores

    def column(self, field: str) -> NDArray[Any]:
        """A copy of a field of `state.BLOCK`, an entry a race."""
        return self.blocks[field].flatten()[: self.count]

    def car_column(self, field: str, car: int) -> NDArray[Any]:
        """A copy of a field of `state.CAR`, an entry a race."""
        return self.blocks["cars"][field][:, car].flatten()[: self.count]

    def memory(self, car: int) -> NDArray[np.float32]:
        """A copy of what the car's compiled driver keeps, a row a race."""
        return np.array(self.blocks["buffers"]["memory"][:, car]).reshape(-1, MEMORY)[: self.count]

    def set_in_cockpits(self, field: str, car: int, races: Integers, values: Any) -> None:
        self.blocks["buffers"][field][races // LANES, car, races % LANES] = values

    def conduct_so_far(self) -> Behaviours:
        """An entry a race."""
        return self.behaviour.reshape(-1)[: self.count]

    def circuit(self, race: int) -> Circuit | None:
        return None

    def laps(self, race: int, score: float) -> int:
        """Those that a car with this score has finished."""
        return max(0, int(score / self.lap_scores[race]))

    @abstractmethod
    def waypoints(self) -> NDArray[np.float64]:
        """Shape (races, 2, 2): the learner's current waypoint's x and y, then the next one's."""

    def cars(self, own_first: bool = False) -> NDArray[np.float64]:
        """Shape (races, 1 or 2, 6), by default in order of seat. Beside duels, no car is NaN."""
        fields = np.stack([self.blocks["cars"][name] for name in CAR_COLUMNS], axis=-1)
        states = fields.swapaxes(1, 2).reshape(-1, 2, len(CAR_COLUMNS))[: self.count]
        duels = self.column("duel") > 0
        if not duels.any():
            return states[:, :1].copy()
        states[~duels, 1] = np.nan
        swapped = (self.column("seat") == 1) & (not own_first)
        return np.where(swapped[:, None, None], states[:, ::-1], states)
