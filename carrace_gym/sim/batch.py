"""A batch of races in memory: setting them up, and reading them out."""

import functools
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from carrace_gym.sim import kernels
from carrace_gym.sim.actions import STICKS
from carrace_gym.sim.arrays import CAR_COLUMNS, Integers, Numbers, Observations, Scores
from carrace_gym.sim.behaviour import BEHAVIOUR
from carrace_gym.sim.circuits.circuit import Circuit
from carrace_gym.sim.config import DEFAULTS, SCALAR_OPTIONS, RaceConfig
from carrace_gym.sim.ground import Ground, NoiseRows, Place
from carrace_gym.sim.layouts import Layout
from carrace_gym.sim.physics import USUAL_PHYSICS, Physics
from carrace_gym.sim.rules import REWARDS, RULES, RewardName
from carrace_gym.sim.state import (
    LANES,
    NOISE_FIELDS,
    NOISE_VECTOR,
    OUTSIDE,
    DriverTable,
    Extras,
    Records,
    block_type,
)
from carrace_gym.sim.streams import Streams
from carrace_gym.sim.tracks import Track
from carrace_gym.validation.checks import checked, finite_array

# What is the same for every race of a batch.
_SETUP = np.dtype(
    [
        ("reward_per_opponent_point", np.float64),
        ("reward_per_shaping", np.float64),
        ("last_step", np.int64),  # of a race, or 0 if it has no end
        ("limited_cars", np.int8),  # how many have the human limits, from OWN on
        ("densely_paid_cars", np.int8),  # and how many the open field's dense reward
        ("fragile_cars", np.int8),  # and how many are out of the race if they touch a wall
        ("ring", np.bool_),
        ("by_sticks", np.bool_),  # whether the learner's actions are continuous
        ("laps", np.int64),  # or 0
        ("first_near_car", np.int64),  # an entry of the observation
        *SCALAR_OPTIONS.items(),
    ],
    align=True,
)


# The options whose code the kernels leave out, unless they are given `extras`.
_EXTRAS = (
    *("reaction_delay", "key_hold", "actions", "physics", "num_cars"),
    *("nearest_cars", "road_points", "laps", "end_on_crash"),
)


@functools.cache  # numba dispatches quickly only on the very dtype object that it has met before
def _block_type(ground: type[Ground], layout: Layout, cars: int, limits: bool) -> np.dtype[np.void]:
    return block_type(
        cars, limits, ground.car_type, layout.buffers, ground.block_fields(layout), _SETUP
    )


def _has_extras(config: RaceConfig) -> bool:
    return any(getattr(config, name) != DEFAULTS[name] for name in _EXTRAS)


class RaceBatch:
    """The state of `count` races. Car 0 is the learner's, whatever its seat, and the others follow.

    With `equal_terms`, every car has the human limits, a reward and a crash to fear.
    `sensed` is `config` with any further entries that the other cars need to observe.
    """

    def __init__(
        self,
        config: RaceConfig,
        count: int,
        *,
        reward: str = "score",
        equal_terms: bool = False,
        count_behaviour: bool = False,
        sensed: RaceConfig | None = None,
    ) -> None:
        self.config, self._width, config = config, len(config.layout.entries), sensed or config
        self.ground, self.count = config.ground, count
        self.reward, self.equal_terms = checked("reward", reward, RewardName), equal_terms
        self._kernels = self.ground.kernels
        self.every_race = np.arange(count)
        self._tracks = np.empty((0, 2))
        self._geometry = self.ground.geometry(self._tracks)
        blocks = np.zeros(-(-count // LANES), self._block_type)
        self._blocks, self._score_type = blocks, blocks["cars"]["score"].dtype
        self._behaviour = np.zeros((len(blocks), LANES * count_behaviour), BEHAVIOUR)
        blocks["lanes"] = np.minimum(count - LANES * np.arange(len(blocks)), LANES)
        blocks["buffers"]["driver"] = OUTSIDE
        setup = blocks["setup"]
        weights = REWARDS[reward]
        cars = config.num_cars if equal_terms else 1
        for name in SCALAR_OPTIONS:
            setup[name] = getattr(config, name)
        setup["limited_cars"] = cars * config.has_human_limits
        setup["ring"] = RULES[config.rules].ring
        setup["fragile_cars"], setup["laps"] = cars * config.end_on_crash, config.laps or 0
        setup["by_sticks"] = config.ground.actions is STICKS
        setup["first_near_car"] = config.layout.span("near_").start
        for name, value in USUAL_PHYSICS.items():
            blocks["physics"][name] = value
        is_dense = weights.is_dense and self.ground.has_sparse_score
        setup["densely_paid_cars"] = cars * is_dense
        setup["reward_per_shaping"] = 1.0 if is_dense else weights.per_pixel
        setup["reward_per_opponent_point"] = weights.per_opponent_point
        is_shaped = setup["reward_per_shaping"].any() and not is_dense
        self._extras: Extras = bool(is_shaped) or _has_extras(config) or None

    @property
    def _block_type(self) -> np.dtype[np.void]:
        return _block_type(
            type(self.ground),
            self.ground.layout,
            self.ground.num_cars,
            self.config.has_human_limits,
        )

    def allow_sticks(self) -> None:
        """Call this before a compiled driver sets any."""
        self._extras = True

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_geometry": None, "_kernels": None}  # copies share the ground's

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._blocks = self._blocks.view(self._block_type)
        self._behaviour, self._kernels = self._behaviour.view(BEHAVIOUR), self.ground.kernels
        self._geometry = self.ground.geometry(self._tracks)

    @property
    def step_limit(self) -> int | None:
        """The length of a race, if it has one. The dense reward settles up at its last step."""
        return int(self._blocks["setup"]["last_step"][0]) or None

    @step_limit.setter
    def step_limit(self, steps: int | None) -> None:
        self._blocks["setup"]["last_step"] = min(steps or 0, np.iinfo(np.int64).max)

    def set_wall_penalty(self, points: float) -> None:
        self.config = self.config.changed(wall_penalty=points)
        self._blocks["setup"]["wall_penalty"] = points

    def set_up(
        self,
        races: Integers,
        seeds: Streams,
        seats: Integers,
        taken: NDArray[np.bool_],
        noise: Sequence[NoiseRows] = (),
        track: Track | None = None,
        cars: Any = None,
        circuit: Any = None,
    ) -> None:
        """Put some races at their start, with a row of each array for each. The others go on.

        `taken` says which of the other cars take part. `noise` is for car 0, then car 1, and so on.
        `cars` are their states, in order of seat. A `circuit` takes the place of their draws.
        """
        blocks, place = self._blocks, np.divmod(races, LANES)
        self.ground.check_track(track)
        taken = np.reshape(taken, (len(races), self.ground.num_cars - 1))
        duels = taken.any(axis=1)
        if cars is not None:
            cars = _checked_cars(cars, len(races), self.ground.num_cars if duels.any() else 1)
        ground = self.ground.visiting(circuit, keeps_others=len(races) < self.count)
        ground.place(blocks, place, seeds, seats, cars)
        self.ground = ground
        self._tracks = self.ground.store_track(blocks, place, track, self._tracks)
        self._geometry = self.ground.geometry(self._tracks)
        blocks["seed"][place], blocks["seat"][place], blocks["duel"][place] = seeds, seats, duels
        blocks["any_duel"] = blocks["duel"].any(axis=1)
        blocks["cars"]["entered"][place[0], :, place[1]] = np.insert(taken, 0, True, axis=1)
        self._set_noise(place, noise)
        self._set_physics(place, seeds)
        if self._behaviour.size:
            self._behaviour[place] = 0
        chosen = np.zeros((len(blocks), LANES), np.bool_)
        chosen[place] = True
        # Observing the others again would redraw their noise.
        obs, streams = blocks["buffers"]["observation"], blocks["noise"]["stream"]
        obs_before, streams_before = obs.copy(), streams.copy()
        self._kernels.start(blocks, self._geometry, self._extras, chosen)
        np.copyto(obs, obs_before, where=~chosen[:, None, None])
        np.copyto(streams, streams_before, where=~chosen[:, None])

    def _set_noise(self, place: Place, noise: Sequence[NoiseRows]) -> None:
        block, lane = place
        fields = self._blocks["noise"]["fields"].reshape(len(self._blocks), -1, LANES, NOISE_FIELDS)
        fields[block, :, lane] = 0
        for car, rows in enumerate(noise):
            fields[block, car, lane] = rows
        self._blocks["noise"]["any"] = fields[..., :NOISE_VECTOR].any(axis=(2, 3))
        if self._blocks["noise"]["any"].any():
            self._extras = True

    def _set_physics(self, place: Place, seeds: Streams) -> None:
        if self.config.physics is None:  # the observation's entries are then zeros
            return
        (block, lane), values = place, cast(Physics, self.config.physics).drawn(seeds)
        for name, row in zip(USUAL_PHYSICS, values, strict=True):
            self._blocks["physics"][name][place] = row
        if self.ground.layout.observe_physics:
            excess = values.T / list(USUAL_PHYSICS.values()) - 1
            entries = self.ground.layout.span("physics_")
            self._blocks["buffers"]["observation"][block, :, entries, lane] = excess[:, None]

    def set_actions(self, car: int, races: Integers, actions: Any) -> None:
        """Set checked actions for the next step: keys, or the sticks as float32."""
        if getattr(actions, "dtype", None) == np.float32:
            self._extras = True
            kernels.put_sticks(self._blocks, car, races, actions.reshape(len(races), 2))
        else:
            self._blocks["buffers"]["action"][races // LANES, car, races % LANES] = actions

    def advance(self, tables: tuple[DriverTable, DriverTable], steps: int = 1) -> None:
        """Step every race. The compiled drivers of car 0, and of the others, choose as it goes."""
        self._kernels.run(
            self._blocks, *tables, self._geometry, self._extras, self._behaviour, steps
        )

    def buffers(self, car: int) -> Records:
        """A view of what the car's drivers read and write, a record a block."""
        return self._blocks["buffers"][:, car]

    def observe(self, car: int = 0, in_full: bool = False) -> tuple[Observations, Numbers, Scores]:
        """New arrays of the car's observations, last rewards and scores, a row a race."""
        width = len(self.ground.layout.entries) if in_full else self._width
        observations = np.empty((self.count, width), np.float32)
        rewards, scores = np.empty(self.count), np.empty(self.count, self._score_type)
        kernels.report(self._blocks, car, observations, rewards, scores)
        return observations, rewards, scores

    def _by_race(self, values: NDArray[Any]) -> NDArray[Any]:
        """A copy of a field whose axes are the block and the lane, with an entry a race."""
        return values.flatten()[: self.count]

    def _by_car(self, values: NDArray[Any]) -> NDArray[Any]:
        """A copy of a field, from the axes (blocks, cars, lanes, ...) to (cars, races, ...)."""
        shape = self.ground.num_cars, -1, *values.shape[3:]
        return np.array(values.swapaxes(0, 1)).reshape(shape)[:, : self.count]

    @property
    def steps(self) -> Integers:
        return self._by_race(self._blocks["steps"])

    @property
    def seeds(self) -> Streams:
        return self._by_race(self._blocks["seed"])

    @property
    def duels(self) -> NDArray[np.bool_]:
        return self._by_race(self._blocks["duel"]) > 0

    @property
    def over(self) -> NDArray[np.bool_]:
        """Which races the flag or a crash has ended. They stand still until they begin anew."""
        return self._by_race(self._blocks["over"]) > 0

    @property
    def racing(self) -> NDArray[np.bool_]:
        """Shape (cars, races): whether each takes part, and its race is not over."""
        return (self._by_car(self._blocks["cars"]["racing"]) > 0) & ~self.over

    @property
    def touching(self) -> NDArray[np.bool_]:
        """Shape (cars, races): whether each touched another in the last step."""
        return self._by_car(self._blocks["cars"]["touching"]) > 0

    @property
    def car_scores(self) -> Scores:
        """Shape (cars, races)."""
        return self._by_car(self._blocks["cars"]["score"])

    @property
    def car_progress(self) -> Scores:
        """Like `car_scores`, but without any penalties."""
        cars = self._blocks["cars"]
        return self._by_car(cars["progress" if "progress" in (cars.dtype.names or ()) else "score"])

    def with_best_other(self, scores: Scores, car: int = 0) -> Scores:
        """Shape (2, races): a car's row of `scores`, and the best of the others', or else 0."""
        if len(scores) == 2:
            return scores[[car, 1 - car]]
        others = self._by_car(self._blocks["cars"]["entered"]) > 0
        others[car] = False
        best = scores.max(axis=0, where=others, initial=scores.min())
        return np.array([scores[car], np.where(others.any(axis=0), best, 0)])

    @property
    def scores(self) -> Scores:
        """Shape (2, races): car 0's, and the best of the others'."""
        return self.with_best_other(self.car_scores)

    @property
    def physics(self) -> dict[str, Numbers]:
        """Each parameter's value in each race."""
        return {name: self._by_race(self._blocks["physics"][name]) for name in USUAL_PHYSICS}

    def physics_of(self, race: int) -> dict[str, float]:
        block, lane = divmod(race, LANES)
        return {name: self._blocks["physics"][name].item(block, lane) for name in USUAL_PHYSICS}

    @property
    def sticks(self) -> NDArray[np.float32]:
        """Shape (cars, races, 2). They count where `actions` has BY_STICKS."""
        return self._by_car(self._blocks["buffers"]["sticks"].swapaxes(2, 3))

    @property
    def actions(self) -> NDArray[np.int32]:
        """Shape (cars, races): those chosen, or after a step the keys that reached the cars."""
        return self._by_car(self._blocks["buffers"]["action"])

    @property
    def memory(self) -> NDArray[np.float32]:
        """Shape (cars, races, MEMORY): what the compiled drivers keep."""
        return self._by_car(self._blocks["buffers"]["memory"])

    def set_memory(self, car: int, slots: Sequence[int], values: NDArray[Any]) -> None:
        """Put a row of `values` for each race into some slots of one car's memory."""
        blocks, lanes = np.divmod(self.every_race[:, None], LANES)
        self.buffers(car)["memory"][blocks, lanes, np.array(slots, np.int64)] = values

    @property
    def behaviour(self) -> Records:
        """The counts so far, a `BEHAVIOUR` a race."""
        return self._behaviour.reshape(-1)[: self.count]

    @property
    def circuits(self) -> list[Circuit | None]:
        return self.ground.circuits_of(self._blocks, self.every_race)

    def standings(self, car: int = 0) -> dict[str, NDArray[Any]]:
        """What the ground adds to an env's info, with an entry a race."""
        return self.ground.standings(self._blocks, car, self.count)

    @property
    def waypoints(self) -> Numbers:
        """Shape (races, 2, 2): the x and y of car 0's current waypoint, and of its next."""
        records = self.ground.waypoint_records(self._blocks)
        fields = [records[name] for name in ("waypoint_x", "waypoint_y", "next_x", "next_y")]
        return np.stack(fields, axis=-1).reshape(-1, 2, 2)[: self.count]

    def cars(self, by_seat: bool = True) -> Numbers:
        """Shape (races, 1 or cars, 6), as `CAR_COLUMNS`. Beside others, a missing car is NaN."""
        fields = np.stack([self._blocks["cars"][name] for name in CAR_COLUMNS], axis=-1)
        states = self._by_car(fields).swapaxes(0, 1)
        if not self.duels.any():
            return states[:, :1].copy()
        states[self._by_car(self._blocks["cars"]["entered"]).T == 0] = np.nan
        cars = self.ground.seats_of_cars(-self._by_race(self._blocks["seat"]) * by_seat)
        return np.take_along_axis(states, cars[:, :, None], axis=1)


def _checked_cars(cars: Any, races: int, cars_a_race: int) -> NDArray[np.float64]:
    """Take rows for one race, or for each of `races`. Returns shape (races, cars_a_race, 6)."""
    rows = finite_array("cars", cars, 1e6)
    shape = (cars_a_race, len(CAR_COLUMNS))
    if rows.shape not in (shape, (races, *shape)):
        raise ValueError(
            f"cars must have shape {shape}, a row of ({', '.join(CAR_COLUMNS)}) for each car in "
            f"the race, not shape {rows.shape}."
        )
    return np.broadcast_to(rows, (races, *shape))
