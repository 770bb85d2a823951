"""A batch of races in memory: setting them up, and reading them out."""

import functools
import pkgutil
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, cast

import numpy as np
from numpy.typing import NDArray

from carrace_gym.jit.compile import callback_of, type_of
from carrace_gym.sim.car.actions import STICKS
from carrace_gym.sim.car.physics import USUAL_PHYSICS, Physics
from carrace_gym.sim.config import DEFAULTS, SCALAR_OPTIONS, RaceConfig
from carrace_gym.sim.engine import kernels
from carrace_gym.sim.engine.behaviour import BEHAVIOUR, counter_for
from carrace_gym.sim.engine.race import Extra
from carrace_gym.sim.functions.hooks import Hooks, Place, point_hook
from carrace_gym.sim.functions.records import ENDING, ENTRIES, REWARD, ROLES, CarFunction
from carrace_gym.sim.ground import Ground, NoiseRows
from carrace_gym.sim.meter import kernels_for
from carrace_gym.sim.observation.layouts import Layout
from carrace_gym.sim.observation.optional import SENSORS
from carrace_gym.sim.pixels.options import Frames, Pixels
from carrace_gym.sim.state.arrays import (
    CAR_COLUMNS,
    Bytes,
    Flags,
    Integers,
    Numbers,
    Observations,
    Scores,
)
from carrace_gym.sim.state.blocks import (
    COUNTING,
    LANES,
    NOISE_FIELDS,
    NOISE_VECTOR,
    OUTSIDE,
    DriverTable,
    Records,
    Starts,
    block_type,
    buffers_type,
    lane_rows,
    spread_of_one,
)
from carrace_gym.sim.state.report import Report, new_reports
from carrace_gym.sim.state.streams import Streams
from carrace_gym.sim.tracks import Track
from carrace_gym.validation.checks import finite_array

if TYPE_CHECKING:
    from carrace_gym.runtime.threads import ThreadTeam
    from carrace_gym.sim.circuits.circuit import Circuit
    from carrace_gym.sim.functions.plain import Memories

# What is the same for every race of a batch.
_SETUP = np.dtype(
    [
        ("last_step", np.int64),  # the frame at which a race is truncated
        ("learners", np.int64),  # how many cars, from OWN on, have a reward and an ending
        ("limited_cars", np.int64),  # and how many the human limits
        ("noisy_cars", np.int64),  # and how many may have noise
        ("seat", np.int64),  # or -1, to draw it
        ("circuits", np.int64),  # in the pool
        ("laps", np.int64),  # or 0
        ("obstacles", np.int64),  # the most in a race
        ("fewest_obstacles", np.int64),
        ("scattered_starts", np.float64),
        ("track_length", np.int64),  # of the config's list of waypoints
        ("races", np.int64),
        ("width", np.int64),  # the entries that the learner senses
        ("sensors", np.int64),  # how many the options have added
        *((f"first_{sensor.option}", np.int64) for sensor in SENSORS),  # entries of the observation
        ("rays", np.int64),
        ("sensed_in_full", np.int64),  # how many cars, from OWN on
        ("physics", np.float64, (len(USUAL_PHYSICS), 2)),  # the least and the most of each
        ("ring", np.bool_),
        ("by_sticks", np.bool_),  # whether the learner's actions are continuous
        *SCALAR_OPTIONS.items(),
    ],
    align=True,
)
NEVER = 2**62  # as a last step
NO_FRAME = 0, 0, 0  # as its shape

# The options that need each of the extras.
_NEEDED_BY = {
    "sticks": ("reaction_delay", "key_hold", "actions", "physics"),
    "physics": ("physics",),
    "flags": ("frame_skip",),
    "endings": ("laps", "end_on_crash"),
    "scatter": ("scattered_starts",),
}
_OBSTACLE_ROOM = 8  # a block has room for a multiple of so many, so that counts share kernels
FOR_OTHER_CARS = ("others", "collisions")
_NO_SEEDS = np.empty(0, np.uint64)
_NO_BEHAVIOUR = np.empty(0, BEHAVIOUR)
_compiled_extra = functools.cache(callback_of)


@functools.cache  # numba dispatches quickly only on the very dtype object that it has met before
def _block_type(
    ground: type[Ground], room: int, cars: int, obstacles: int, limits: bool
) -> np.dtype[np.void]:
    return block_type(
        cars, obstacles, limits, ground.car_type, buffers_type(room), ground.block_fields, _SETUP
    )


@functools.cache
def _frame_kernel() -> Any:
    from carrace_gym.sim.pixels.frames import draw_frames  # most races draw none

    return draw_frames


class SavedRaces(NamedTuple):
    """All of a batch that its races, and the races after them, depend on."""

    count: int  # type: ignore[assignment]
    lanes: Bytes  # a row for each block
    behaviour: Records
    memories: "dict[Any, Memories]"  # of plain functions
    ground: Ground
    tracks: Numbers
    starts: Starts
    extras: frozenset[str]


class RaceBatch:
    """The state of `count` races. Car 0 is the learner's, whatever its seat, and the others follow.

    With `equal_terms`, every car has the human limits, the reward and the endings.
    `sensed` is `config` with any further entries that the other cars need to observe.
    """

    def __init__(
        self,
        config: RaceConfig,
        count: int,
        *,
        has_reward: bool = False,
        equal_terms: bool = False,
        count_behaviour: bool = False,
        sensed: RaceConfig | None = None,
    ) -> None:
        self.config = config
        sensed = sensed or config
        self.ground = sensed.ground
        self.count = count
        self.learners = config.num_cars if equal_terms else 1
        self.team: ThreadTeam | None = None  # who share its steps and its frames
        self._kernels = kernels_for(self)
        self._width = len(config.layout.entries)
        self._tracks = np.array(config.track.points if config.track else np.empty((0, 2)))
        self._geometry = self.ground.geometry(self._tracks)
        self._extras: frozenset[str] = frozenset()
        self._blocks = blocks = np.zeros(-(-count // LANES), self.block_type)
        self._behaviour = np.zeros((len(blocks), LANES if count_behaviour else 0), BEHAVIOUR)
        self._starts = Starts(
            pools=np.array([[1, OUTSIDE]]),
            pool_of=np.zeros(count, np.int32),
            noise=np.zeros((0, count, NOISE_FIELDS), np.float32),
            grids=self.ground.grids,
        )
        self.every_race = np.arange(count)
        self._every_flag = np.ones(count, np.bool_)
        self._fill_in(sensed)
        self._link_sensors()
        self.hooks = Hooks(Place(self.ground, blocks.dtype, count, self.learners, RaceBatch))
        for role in ROLES if has_reward else (ENDING, ENTRIES):
            self.hooks.set(role, self.config.function(role), self.config.layout)
        self._link_hooks()

    def _link_hooks(self) -> None:
        self.hooks.link(self._blocks)
        reward = self.hooks.by_role.get(REWARD)
        self.term_names = reward.terms if reward else ()

    def _fill_in(self, config: RaceConfig) -> None:
        blocks = self._blocks
        setup = self._blocks["setup"]
        layout = config.ground.layout
        blocks["first_race"] = LANES * np.arange(len(blocks))
        blocks["lanes"] = np.minimum(self.count - blocks["first_race"], LANES)
        blocks["buffers"]["driver"] = OUTSIDE
        blocks["cars"]["entered"][:, : self.learners] = 1
        blocks["skip"][:, : self.learners] = config.frame_skip
        for name, value in USUAL_PHYSICS.items():
            blocks["physics"][name] = value
        for name, value in {
            **{name: getattr(config, name) for name in SCALAR_OPTIONS},
            "last_step": config.steps,
            "learners": self.learners,
            "limited_cars": self.learners if config.has_human_limits else 0,
            "seat": -1 if config.seat == "random" else config.seat,
            "circuits": 1,
            "laps": config.laps or 0,
            "scattered_starts": config.scattered_starts,
            "track_length": len(self._tracks),
            "width": len(self.config.layout.base.entries),
            "rays": layout.rangefinders,
            "sensed_in_full": config.num_cars,
            "races": self.count,
            **{f"first_{each.option}": layout.span(f"{each.prefix}_").start for each in SENSORS},
            "physics": cast(Physics, config.physics or Physics()).ranges,
            "ring": config.rules == "ring",
            "by_sticks": self.ground.actions is STICKS,
        }.items():
            setup[name] = value
        self.ground.prepare(blocks)
        self.need(*self.ground.extras)
        for extra, options in _NEEDED_BY.items():
            if any(getattr(config, name) != DEFAULTS[name] for name in options):
                self.need(extra)
        if self.learners > 1:
            self.need(*FOR_OTHER_CARS)

    @property
    def block_type(self) -> np.dtype[np.void]:
        ground = self.ground
        room = -(-len(ground.layout.entries) // ground.room) * ground.room
        obstacles = -(-ground.most_obstacles // _OBSTACLE_ROOM) * _OBSTACLE_ROOM
        limits = self.config.has_human_limits
        return _block_type(type(ground), room, ground.num_cars, obstacles, limits)

    @property
    def layout(self) -> Layout:
        """All that a car can be shown: what is sensed, and the config's added entries."""
        return self.ground.layout.with_added(self.config.layout.added)

    def _address_of(self, extra: Extra) -> int:
        return _compiled_extra(extra, self.block_type, type_of(self._geometry)).address

    def need(self, *extras: str) -> None:
        """Switch these parts of the rules on, such as "sticks" before a driver sets any."""
        for name in set(extras) - self._extras:
            self._blocks["extras"][name] = self._address_of(self.ground.rules.EXTRAS[name])
            self._extras |= {name}

    def _link_sensors(self) -> None:
        counts, ground = self.ground.layout.counts, self.ground.name
        names = [s.functions[ground] for s in SENSORS if counts[s.option] and s.functions]
        self._blocks["setup"]["sensors"] = len(names)
        for slot, name in enumerate(names):
            self._blocks["sensors"][:, slot] = self._address_of(pkgutil.resolve_name(name))
        if self._behaviour.size:
            counter = counter_for(self.ground.rules, self.block_type)
            point_hook(self._blocks["hooks"][:, COUNTING], counter.address, self._behaviour)

    @property
    def has_skipping(self) -> bool:
        """Whether any car's driver takes several frames for a step."""
        return "flags" in self._extras

    def set_skip(self, cars: Integers, races: Integers, frames: int) -> None:
        """Say how many frames the flags of a car in each of these races are to cover."""
        self._blocks["skip"][races // LANES, cars, races % LANES] = frames

    def sense_in_full(self, cars: int) -> None:
        """On a circuit, those after the first `cars` sense only the entries of `ANY_CIRCUIT`."""
        self._blocks["setup"]["sensed_in_full"] = max(cars, self.learners)

    def __getstate__(self) -> dict[str, Any]:
        """Copies share the ground's tables and kernels, and work out cached properties anew."""
        return {
            name: value
            for name, value in vars(self).items()
            if name not in ("_geometry", "_kernels") and not hasattr(type(self), name)
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._blocks = self._blocks.view(self.block_type)
        self._kernels = kernels_for(self)
        self._geometry = self.ground.geometry(self._tracks)
        self.hooks.link(self._blocks)  # addresses do not survive copying
        self._extras = frozenset()
        self.need(*state["_extras"])
        self._link_sensors()

    @property
    def last_step(self) -> int:
        """The frame at which a race is truncated, or NEVER."""
        return int(self._blocks["setup"]["last_step"][0])

    @property
    def noise_rows(self) -> NoiseRows:
        """By car and race, up to the last car that has had any noise."""
        return self._starts.noise

    def set_noise(self, car: int, races: Integers, rows: NoiseRows) -> None:
        """From the next start of each."""
        noise = self._starts.noise
        if car < len(noise) or rows[:, :NOISE_VECTOR].any():
            noise = np.pad(noise, [(0, max(car + 1 - len(noise), 0)), (0, 0), (0, 0)])
            noise[car, races] = rows
            self._draw_from(self._starts._replace(noise=noise))

    def _draw_from(self, starts: Starts) -> None:
        self._starts = starts
        if len(starts.noise):
            self.need("noise")
        self._blocks["setup"]["noisy_cars"] = len(starts.noise)

    def _move_to(self, ground: Ground, tracks: Numbers) -> None:
        self.ground = ground
        self._tracks = tracks
        self._geometry = ground.geometry(tracks)
        self._starts = self._starts._replace(grids=ground.grids)

    def set_up(
        self, races: Integers, seeds: Streams | None, follows: bool = False, **changes: Any
    ) -> None:
        """Begin some races, with a row of each array for each. On an error, none has changed.

        With no seeds, each takes the one that follows its own, and with `follows` the one that
        follows the given one. `_change_draws` says what the `changes` are.
        """
        follows = follows or seeds is None
        seeds = _NO_SEEDS if seeds is None else np.ascontiguousarray(seeds, np.uint64)
        earlier = self._blocks.tobytes() if changes else b""
        self._kernels.draw(self._blocks, self._starts, races, seeds, follows)
        if changes:
            try:
                self._change_draws(races, **changes)
            except Exception:
                self._blocks.view(np.uint8).data[:] = earlier
                raise
        self._start(anew=False)

    def _change_draws(
        self,
        races: Integers,
        taken: Flags | None = None,
        seats: Integers | None = None,
        track: Track | None = None,
        cars: Any = None,
        circuit: Any = None,
    ) -> None:
        """Each takes the place of what the seeds have drawn.

        `taken` says which of the other cars take part, and `cars` are all states, in order of seat.
        """
        blocks = self._blocks
        place = np.divmod(races, LANES)
        ground, tracks = self.ground, self._tracks
        ground.check_track(track)
        if taken is not None:
            blocks["cars"]["entered"][place[0], 1:, place[1]] = taken
            blocks["duel"][place] = taken.any(axis=1)
            if taken.any():
                self.need(*FOR_OTHER_CARS)
        if seats is not None:
            blocks["seat"][place] = seats
        if circuit is not None:
            ground = ground.moved_to(blocks, place, circuit)
        if cars is not None:
            count = ground.num_cars if blocks["duel"][place].any() else 1
            by_seat = _checked_cars(cars, len(races), count)
            if count > 1:
                order = ground.seats_of_cars(blocks["seat"][place])[:, :, None]
                by_seat = np.take_along_axis(by_seat, order, axis=1)
            ground.place(blocks, place, by_seat)
        if track is not None:
            tracks = ground.store_track(blocks, place, track, tracks)
        if ground is not self.ground or tracks is not self._tracks:
            self._move_to(ground, tracks)

    def _start(self, anew: bool) -> None:
        if self._kernels.start(self._blocks, self._geometry, self._starts.grids, anew):
            self.raise_fault()

    def raise_fault(self) -> NoReturn:
        """Say which of the user's compiled functions has failed."""
        raise self.hooks.fault(self._blocks)

    def set_actions(self, cars: int | Integers, races: Integers, actions: Any) -> None:
        """Set checked actions for the next step: keys, or the sticks as float32.

        `cars` is one car, or has one for each of the races.
        """
        if getattr(actions, "dtype", None) == np.float32:
            self.need("sticks")
            cars = np.full(len(races), cars) if isinstance(cars, int) else cars
            kernels.put_sticks(self._blocks, cars, races, actions.reshape(len(races), 2))
        else:
            self._blocks["buffers"]["action"][races // LANES, cars, races % LANES] = actions

    def advance(self, tables: tuple[DriverTable, DriverTable]) -> None:
        """Step every race. The compiled drivers of car 0, and of the others, choose as it goes."""
        if self._kernels.run(self._blocks, *tables, self._geometry, 1):
            self.raise_fault()

    @functools.cached_property
    def _as_lanes(self) -> tuple[Bytes, Integers, int]:
        """How the kernel `copy_lanes` takes the blocks."""
        memory = self._blocks.view(np.uint8).reshape(len(self._blocks), -1)
        return memory, lane_rows(self.block_type), min(self.count, LANES)

    def saved(self) -> SavedRaces:
        memory, rows, lanes = self._as_lanes
        stored = np.empty((len(memory), len(spread_of_one(self._blocks.dtype, lanes))), np.uint8)
        kernels.copy_lanes(memory, rows, lanes, stored, False)
        behaviour = self.behaviour.copy() if self._behaviour.size else _NO_BEHAVIOUR
        conditions = self.ground, self._tracks, self._starts, self._extras
        return SavedRaces(self.count, stored, behaviour, self.hooks.memories(), *conditions)

    def load(self, saved: SavedRaces) -> None:
        """They are of a like batch: with as many races, or with one that all are to become."""
        memory, rows, lanes = self._as_lanes
        stored = saved.lanes
        starts = saved.starts
        copies = self.count // saved.count
        if copies > 1:
            stored = stored.take(spread_of_one(self._blocks.dtype, lanes), axis=1)
            pool_of = starts.pool_of.repeat(copies)
            noise = starts.noise.repeat(copies, axis=1)
            starts = starts._replace(pool_of=pool_of, noise=noise)
        self.hooks.load(saved.memories, copies)
        kernels.copy_lanes(memory, rows, lanes, stored, True)
        if self._behaviour.size:
            self.behaviour[:] = saved.behaviour
        if saved.ground is not self.ground or saved.tracks is not self._tracks:
            self._move_to(saved.ground, saved.tracks)
        if starts is not self._starts:
            self._draw_from(starts)
        if not saved.extras <= self._extras:
            self.need(*saved.extras)
        self._start(anew=True)  # a reward needs the state before its next step

    def whole_state(self, car: int = 0) -> Numbers:
        """Shape (races, fields): all that the simulator holds of a car."""
        cars = self._blocks["cars"][:, car]
        fields = [self._by_race(cars[name]) for name in cars.dtype.names or ()]
        return np.stack(fields, axis=1, dtype=np.float64)

    def set_whole_state(self, rows: Numbers, car: int = 0) -> None:
        """The reverse, for the first races. They must be on the same circuit as the rows were."""
        cars = self._blocks["cars"][:, car]
        padded = np.pad(rows, [(0, -len(rows) % LANES), (0, 0)], "edge")
        for name, column in zip(cars.dtype.names or (), padded.T, strict=True):
            cars[name][: len(padded) // LANES] = column.reshape(-1, LANES)

    def buffers(self, car: int) -> Records:
        """A view of what the car's drivers read and write, a record a block."""
        return self._blocks["buffers"][:, car]

    def _new_reports(
        self, cars: int, frame: tuple[int, int, int] = NO_FRAME, reuse: bool = False
    ) -> Iterator[Report]:
        return new_reports(cars * self.count, self._width, frame, self.ground.info_types, reuse)

    @functools.cached_property
    def _plain_reports(self) -> dict[int, Iterator[Report]]:
        """By the number of cars. They have no frames."""
        return {}

    def report(self, cars: range = range(1), into: Report | None = None) -> Report:
        """Read out some cars in every race, as they stand."""
        if into is None and len(cars) not in self._plain_reports:
            self._plain_reports[len(cars)] = self._new_reports(len(cars))
        report = into or next(self._plain_reports[len(cars)])
        report.rewards.fill(0)
        report.terminated.fill(False)
        report.truncated.fill(False)
        report.filled_in.fill(True)
        self._read_out(report, cars, self._every_flag)
        return report

    def _read_out(self, report: Report, cars: range, races: Flags) -> None:
        if self._kernels.report(self._blocks, cars[0], races, report):
            self.raise_fault()

    def observe(self, car: int = 0) -> Observations:
        return self.report(range(car, car + 1)).sensors

    def observe_as(self, car: int, layout: Layout, observe: CarFunction | None) -> Observations:
        """What an agent is shown that has a layout and added entries of its own."""
        sensed = self.buffers(car)["observation"][:, : len(layout.base.entries), : self.count]
        rows = np.array(sensed.swapaxes(1, 2), order="C").reshape(-1, sensed.shape[1])[: self.count]
        if observe is None:
            return rows
        added = self.hooks.adding(observe, layout).entries(self._blocks, car)
        return np.hstack([rows, added], dtype=np.float32)

    def frames(
        self, pixels: Pixels, cars: range, entries: Flags | None = None, into: Frames | None = None
    ) -> Frames:
        """What some cars see, with the entries of a report. By default all of them are drawn."""
        draw_frames = _frame_kernel()
        size = pixels.size
        blocks = self._blocks
        if into is None:
            into = np.empty((len(cars) * self.count, *pixels.shape), np.uint8)
        by_car = into.reshape(len(cars), self.count, -1)
        scene = *self.ground.road, size, pixels.view

        def draw(first: int, stop: int) -> None:
            coverage = np.zeros((size + 1) * size if self.config.circuit else 0, np.int16)
            for place, car in enumerate(cars):
                races = self._every_flag if entries is None else entries[place * self.count :]
                draw_frames(blocks[first:stop], car, races, *scene, coverage, by_car[place])

        if self.team:
            self.team.share(draw, len(blocks))
        else:
            draw(0, len(blocks))
        return into

    def standings(self, car: int = 0) -> dict[str, NDArray[Any]]:
        """An env's info, with an entry a race."""
        standing = self.report(range(car, car + 1)).standing
        return dict(zip(self.ground.info_types, standing, strict=True))

    @property
    def returns(self) -> Numbers:
        """The sum of car 0's rewards, in a batch that has run one race in each lane."""
        return self._by_race(self.hooks.by_role[REWARD].kept["totals"][:, 0])

    def take_terms(self, cars: range) -> Numbers:
        """Shape (terms, entries of a report): the sums of the terms since they were last taken."""
        kept = self.hooks.by_role[REWARD].kept["terms"][:, cars.start : cars.stop]
        sums = np.array(kept[..., : self.count].transpose(2, 1, 0, 3), order="C")
        kept.fill(0)
        return sums.reshape(len(sums), len(cars), -1)[..., : self.count].reshape(len(sums), -1)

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
        """Which races the flag, a crash or an ending has stopped, until they begin anew."""
        return self._by_race(self._blocks["over"]) > 0

    @property
    def racing(self) -> NDArray[np.bool_]:
        """Shape (cars, races): whether each takes part, and its race is not over."""
        return (self._by_car(self._blocks["cars"]["racing"]) > 0) & ~self.over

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
    def circuits(self) -> "list[Circuit | None]":
        return self.ground.circuits_of(self._blocks, self.every_race)

    def obstacles_of(self, race: int) -> Numbers:
        """A row of (x, y, heading) for each of a race's."""
        block, lane = divmod(race, LANES)
        own = self._blocks["obstacles"][block]
        x, y, cos, sin = (own[name][:, lane] for name in ("x", "y", "cos", "sin"))
        rows = np.column_stack([x, y, np.arctan2(sin, cos)])
        return rows.compress(own["racing"][:, lane] > 0, axis=0)

    @property
    def waypoints(self) -> Numbers:
        """Shape (races, 2, 2): the x and y of car 0's current waypoint, and of its next."""
        records = self.ground.waypoint_records(self._blocks)
        fields = [records[name] for name in ("waypoint_x", "waypoint_y", "next_x", "next_y")]
        return np.stack(fields, axis=-1).reshape(-1, 2, 2)[: self.count]

    @property
    def states(self) -> Numbers:
        """Shape (races, cars, 6), as `CAR_COLUMNS`, with car 0 first. A missing car is NaN."""
        cars = self._blocks["cars"]
        states = self._by_car(np.stack([cars[name] for name in CAR_COLUMNS], axis=-1))
        states[self._by_car(cars["entered"]) == 0] = np.nan
        return states.swapaxes(0, 1)

    def cars(self) -> Numbers:
        """The same in order of seat; or only car 0, if no race has another."""
        if not self.duels.any():
            return self.states[:, :1].copy()
        cars = self.ground.seats_of_cars(-self._by_race(self._blocks["seat"]))
        return np.take_along_axis(self.states, cars[:, :, None], axis=1)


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
