"""A batch of races: the Python side of the simulator."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.checks import look_up, true_or_false, whole_number
from carrace_gym.sim import kernels
from carrace_gym.sim.conduct import TALLY_SHAPE
from carrace_gym.sim.kernels import Integers, Observations, Rewards
from carrace_gym.sim.limits import LONGEST_HOLD
from carrace_gym.sim.noise import NoiseRows
from carrace_gym.sim.observation import ENTRIES
from carrace_gym.sim.placement import CAR_COLUMNS
from carrace_gym.sim.race import DriverTable
from carrace_gym.sim.rules import REWARDS, RULES
from carrace_gym.sim.state import (
    BLOCK,
    LANES,
    LONGEST_DELAY,
    MEMORY,
    NOISE_FIELDS,
    NOISE_VECTOR,
    OUTSIDE,
    Blocks,
)
from carrace_gym.sim.streams import Streams
from carrace_gym.sim.waypoints import Tracks

_ALL = slice(None)


@dataclass(frozen=True)
class Game:
    """What all the races of a batch have in common."""

    rules: str = "cec2007"
    reward: str = "score"
    next_waypoint_visible: bool = True
    reaction_delay: int = 0
    key_hold: int = 1
    limit_both_cars: bool = False

    def __post_init__(self) -> None:
        look_up("rules", self.rules, RULES)
        look_up("reward", self.reward, REWARDS)
        true_or_false("next_waypoint_visible", self.next_waypoint_visible)
        whole_number("reaction_delay", self.reaction_delay, 0, LONGEST_DELAY)
        whole_number("key_hold", self.key_hold, 1, LONGEST_HOLD)


@dataclass(frozen=True)
class Lineup:
    """How some races begin. Each array has a row a race, and is already checked."""

    seeds: Streams
    seats: Integers  # of the learner's car
    duels: NDArray[np.bool_]
    noise: Sequence[NoiseRows] = ()  # for the learner's car, then the rival's
    waypoints: Tracks | None = None  # one stored list for all of them
    cars: NDArray[np.float64] | None = None  # (races, 1 or 2 in order of seat, 6)


class RaceBatch:
    """Holds the state of `count` races. `car` below is OWN or RIVAL."""

    def __init__(self, count: int, game: Game, watch_conduct: bool = False) -> None:
        self.count = count
        self.game = game
        self.tracks: Tracks = np.empty((0, 2))
        self.blocks: Blocks = np.zeros(-(-count // LANES), BLOCK)
        # For `kernels.run` to count the learner's actions in; empty unless conduct is watched.
        self.tallies = np.zeros((len(self.blocks), LANES * watch_conduct, *TALLY_SHAPE), np.int32)
        self.blocks["lanes"] = np.minimum(count - LANES * np.arange(len(self.blocks)), LANES)
        self.blocks["cockpits"]["driver"] = OUTSIDE
        setup, reward = self.blocks["setup"], REWARDS[game.reward]
        setup["reaction_delay"], setup["key_hold"] = game.reaction_delay, game.key_hold
        if game.reaction_delay > 0 or game.key_hold > 1:
            setup["limited_cars"] = 2 if game.limit_both_cars else 1
        setup["ring"] = RULES[game.rules].ring
        setup["next_waypoint_visible"] = game.next_waypoint_visible
        setup["reward_per_rival_point"] = reward.per_rival_point
        setup["reward_per_pixel"] = reward.per_pixel

    def __setstate__(self, state: dict[str, Any]) -> None:
        # numba dispatches quickly only on the very dtype object that it has met before.
        vars(self).update(state, blocks=state["blocks"].view(BLOCK))

    def start(self, races: Integers, lineup: Lineup) -> None:
        """Begin the races at these indices; the others go on undisturbed."""
        blocks, place = self.blocks, np.divmod(races, LANES)
        blocks["seed"][place] = lineup.seeds
        blocks["seat"][place] = lineup.seats
        blocks["duel"][place] = lineup.duels
        blocks["any_duel"] = blocks["duel"].any(axis=1)
        self._place_cars(place, lineup)
        self._set_noise(place, lineup.noise)
        self._store_track(place, lineup.waypoints)

        chosen = np.zeros((len(blocks), LANES), np.bool_)
        chosen[place] = True
        # Observing the others again would redraw their noise.
        seen, streams = blocks["cockpits"]["observation"], blocks["noise"]["stream"]
        seen_before, streams_before = seen.copy(), streams.copy()
        kernels.start(blocks, self.tracks, chosen)
        np.copyto(seen, seen_before, where=~chosen[:, None, None])
        np.copyto(streams, streams_before, where=~chosen[:, None])

    def _place_cars(self, place: tuple[Integers, Integers], lineup: Lineup) -> None:
        seats = lineup.seats[:, None] ^ np.arange(2)
        grid = [(x, y, 0, 0, heading, 0) for x, y, heading in RULES[self.game.rules].starts]
        states = np.array(grid, np.float64)[seats]
        if lineup.cars is not None and lineup.cars.shape[1] == 1:
            states[:, :1] = lineup.cars
        elif lineup.cars is not None:
            states = np.take_along_axis(lineup.cars, seats[:, :, None], axis=1)
        for column, name in enumerate(CAR_COLUMNS):
            self.blocks["cars"][name][place[0], :, place[1]] = states[:, :, column]

    def _set_noise(self, place: tuple[Integers, Integers], noise: Sequence[NoiseRows]) -> None:
        block, lane = place
        fields = self.blocks["noise"]["fields"].reshape(-1, 2, LANES, NOISE_FIELDS)
        fields[block, :, lane] = 0
        for car, rows in enumerate(noise):
            fields[block, car, lane] = rows
        self.blocks["noise"]["any"] = fields[..., :NOISE_VECTOR].any(axis=(2, 3))

    def _store_track(self, place: tuple[Integers, Integers], waypoints: Tracks | None) -> None:
        starts, lengths = self.blocks["track_start"], self.blocks["track_length"]
        lengths[place] = 0
        if waypoints is None:
            return
        # Keep only the lists still in use, so that the table does not grow from race to race.
        in_use = lengths > 0
        old_starts, first_user, track_of = np.unique(
            starts[in_use], return_index=True, return_inverse=True
        )
        sizes = lengths[in_use][first_user]
        kept = [self.tracks[at : at + size] for at, size in zip(old_starts, sizes, strict=True)]
        starts[in_use] = (np.cumsum(sizes) - sizes)[track_of]
        starts[place], lengths[place] = sizes.sum(), len(waypoints)
        self.tracks = np.concatenate([*kept, waypoints])

    def run(
        self, drivers: DriverTable, rivals: DriverTable, steps: int, part: slice = _ALL
    ) -> None:
        """Let the drivers race. Threads can run different parts of `blocks` at once."""
        kernels.run(self.blocks[part], drivers, rivals, self.tracks, self.tallies[part], steps)

    def report(self, car: int) -> tuple[Observations, Rewards, Integers]:
        """Fresh arrays of observations, the last step's rewards, and scores."""
        observations = np.empty((self.count, ENTRIES), np.float32)
        rewards, scores = np.empty(self.count), np.empty(self.count, np.int64)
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
        return np.array(self.blocks["cockpits"]["memory"][:, car]).reshape(-1, MEMORY)[: self.count]

    def set_in_cockpits(self, field: str, car: int, races: Integers, values: Any) -> None:
        self.blocks["cockpits"][field][races // LANES, car, races % LANES] = values

    def waypoints(self) -> NDArray[np.float64]:
        """Shape (races, 2, 2): the current waypoint's x and y, then the next one's."""
        fields = ("waypoint_x", "waypoint_y", "next_x", "next_y")
        return np.stack([self.column(field) for field in fields], axis=1).reshape(-1, 2, 2)

    def cars(self) -> NDArray[np.float64]:
        """Shape (races, 1 or 2 in order of seat, 6). Beside duels, a missing car is a NaN row."""
        fields = np.stack([self.blocks["cars"][name] for name in CAR_COLUMNS], axis=-1)
        states = fields.swapaxes(1, 2).reshape(-1, 2, len(CAR_COLUMNS))[: self.count]
        duels = self.column("duel") > 0
        if not duels.any():
            return states[:, :1].copy()
        states[~duels, 1] = np.nan
        return np.where(self.column("seat")[:, None, None] == 1, states[:, ::-1], states)
