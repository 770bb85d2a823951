"""The entry points from Python. `RaceBatch` checks what they are given."""

from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from carrace_gym.jit.compile import inline, kernel, routine, variant
from carrace_gym.jit.intrinsics import TILE, call_at, transpose_tile
from carrace_gym.jit.views import column_of
from carrace_gym.sim.car.actions import ACTIONS, BY_STICKS, DRIVE, STEER
from carrace_gym.sim.engine.behaviour import count_step
from carrace_gym.sim.engine.extras import run_extra
from carrace_gym.sim.engine.race import cars_in, drive, end_car, judge, line_up
from carrace_gym.sim.engine.skipping import with_recent_flags
from carrace_gym.sim.observation.readings import STANDING
from carrace_gym.sim.state.arrays import (
    TERMINATED,
    TRUNCATED,
    Flags,
    Integers,
    Numbers,
    Observations,
    Report,
    Scores,
)
from carrace_gym.sim.state.blocks import (
    LANES,
    NOISE_FIELDS,
    NOISE_VECTOR,
    OPPONENT,
    OUTSIDE,
    OWN,
    Block,
    Blocks,
    DriverTable,
    Geometry,
    Records,
)
from carrace_gym.sim.state.seeds import following_seed
from carrace_gym.sim.state.streams import Topic, numbered, open_stream

CarStep = tuple[float, bool, bool, int, tuple[Any, ...]]  # reward, endings, any fault, standing

WRONG_ACTION, FAULT = -1, -2  # in place of a count of endings
_ADDING = 2  # the place of the added entries among a block's hooks
_numbered = inline(numbered)


class InfoNames(NamedTuple):
    """The part of `STANDING` that a ground's info has, by type. `ALWAYS_IN_INFO` come first."""

    scores: tuple[str, ...]
    counts: tuple[str, ...]
    flags: tuple[str, ...]

    @property
    def all(self) -> tuple[str, ...]:
        return (*self.scores, *self.counts, *self.flags)


@routine
def _put_observations(obs: Any, start: int, stop: int, width: int, rows: Observations) -> None:
    tiled_lanes, tiled_entries = stop - (stop - start) % TILE, width - width % TILE
    for entry in range(0, tiled_entries, TILE):
        for lane in range(start, tiled_lanes, TILE):
            transpose_tile(obs, rows, entry, lane)
    for entry in range(tiled_entries, width):
        for lane in range(start, tiled_lanes):
            rows[lane, entry] = obs[entry, lane]
    for lane in range(tiled_lanes, stop):
        for entry in range(width):
            rows[lane, entry] = obs[entry, lane]


@kernel
def record_positions(blocks: Blocks, trails: NDArray[np.float32]) -> None:
    """Put each car's place into `trails`, a ring of shape (races, length, cars, 2)."""
    for race in range(len(trails)):
        block, lane = blocks[race // LANES], race % LANES
        slot = block.steps[lane] % trails.shape[1]
        for car in range(len(block.cars)):
            trails[race, slot, car, 0] = block.cars[car].x[lane]
            trails[race, slot, car, 1] = block.cars[car].y[lane]


@kernel
def put_sticks(blocks: Blocks, car: int, races: Integers, sticks: NDArray[np.float32]) -> None:
    """Set one car's next action in some races, from a row of (drive, steer) for each."""
    for row, race in enumerate(races):
        buffers, lane = blocks[race // LANES].buffers[car], race % LANES
        buffers.action[lane] = BY_STICKS
        buffers.sticks[DRIVE, lane] = sticks[row, DRIVE]
        buffers.sticks[STEER, lane] = sticks[row, STEER]


@kernel
def end_cars(blocks: Blocks, car: int, races: Integers) -> None:
    for race in races:
        end_car(blocks[race // LANES], car, race % LANES)


@kernel
def call_hook(blocks: Blocks, car: int, code: int, kept: int, size: int, out: Observations) -> None:
    """Let a callback for added entries fill `out`, a row a race, or keep the car's view."""
    for index in range(len(blocks)):
        block, first = blocks[index], out[index * LANES :].ctypes.data
        call_at(code, (block, car, 0, block.lanes, kept + index * size, first, out.shape[1], 1))


@inline
def _drive_opponents(block: Block, opponents: DriverTable) -> None:
    for car in range(OPPONENT, cars_in(block)):
        drive(block, car, opponents)


@kernel
def decide(blocks: Blocks, car: int, drivers: DriverTable) -> None:
    """Let one car's compiled drivers choose, without a step."""
    for index in range(len(blocks)):
        drive(blocks[index], car, drivers)


@inline
def _drawn(seed: Any, topic: int, count: int) -> Any:
    return np.int64(open_stream(seed, topic) % np.uint64(count))


@routine
def _draw_race(block: Block, lane: int, pool: Integers, noise: NDArray[np.float32]) -> None:
    """`pool` has its size, and then its members' rows in the table of drivers."""
    seed, seat = block.seed[lane], block.setup.seat
    block.seat[lane] = _drawn(seed, Topic.SEAT.value, len(block.cars)) if seat < 0 else seat
    block.circuit[lane] = _drawn(seed, Topic.CIRCUIT.value, block.setup.circuits)
    block.placed[lane], block.duel[lane] = 0, block.setup.learners > 1
    for car in range(block.setup.learners, len(block.cars)):
        row = pool[1 + _drawn(seed, _numbered(Topic.OPPONENT.value, car - 1), pool[0])]
        block.buffers[car].driver[lane], block.cars[car].entered[lane] = row, row != OUTSIDE
        block.duel[lane] |= row != OUTSIDE
    block.any_duel = False
    for other in range(block.lanes):
        block.any_duel |= block.duel[other] > 0
    for car in range(len(noise)):
        own = block.noise[car]
        for field in range(NOISE_FIELDS):
            own.fields[field, lane] = value = noise[car, block.first_race + lane, field]
            own.any |= field < NOISE_VECTOR and value != 0


class Kernels(NamedTuple):
    """The kernels that each ground compiles for itself, so that neither pays for the other."""

    draw: Callable[..., None]
    start: Callable[..., int]
    report: Callable[..., int]
    step_one: Callable[..., CarStep]
    read_car: Callable[..., CarStep]
    step_all: Callable[..., int]
    run: Callable[..., int]
    count_behaviour: Callable[..., None]


def kernels_of(name: str, rules: ModuleType, names: InfoNames) -> Kernels:
    """`rules` is a ground's module `race`."""
    put_scores, put_counts, put_flags = (column_of(list(map(STANDING.index, k))) for k in names)
    end = len(names.flags) + 3

    @inline
    def shown_standing(block: Block, index: int, lane: int) -> tuple[Any, ...]:
        return with_recent_flags(rules.standing(block, index, lane), block.recent[index, lane])

    @routine
    def observe(block: Block, geometry: Geometry, has_moved: int) -> None:
        rules.sense(block, geometry)
        judge(block, has_moved)  # on the true state, before any noise
        for index in range(cars_in(block) if block.extras.flags else 0):
            run_extra(block.extras.flags, block, geometry, index)
        for index in range(cars_in(block) if block.extras.noise else 0):
            noise = block.noise[index]
            if noise.any:
                for lane in range(block.lanes):
                    noise.last_stream[lane] = noise.stream[lane]
                run_extra(block.extras.noise, block, geometry, index)

    @routine
    def report_lanes(
        block: Block, index: int, start: int, stop: int, first: int, out: Report
    ) -> int:
        """`first` is the row of the block's first lane. Returns how many episodes have ended."""
        observations, rewards, scores, counts, flags = out
        rows, width, hook = observations[first:], block.setup.width, block.hooks[_ADDING]
        _put_observations(block.buffers[index].observation, start, stop, width, rows)
        if hook.code:
            added = rows[0, width:].ctypes.data
            call_at(hook.code, (block, index, start, stop, hook.kept, added, rows.shape[1], 1))
        car, lanes, ends = block.cars[index], range(np.uintp(start), np.uintp(stop)), 0
        column: Any = np.uintp(first)  # unsigned indices need no test for being negative
        last_step, steps_left = block.setup.last_step, 0  # negative if any race has none
        for lane in lanes:
            rewards[column + lane] = car.reward[lane]
            standing = shown_standing(block, index, lane)
            put_scores(scores, column + lane, standing)
            put_counts(counts, column + lane, standing)
            put_flags(flags, column + lane, standing)
            steps_left |= last_step - 1 - block.steps[lane]
        if steps_left < 0 or block.lanes_over or block.setup.learners > 1:
            for lane in lanes:
                is_out = car.racing[lane] <= block.over[lane]
                is_late = block.steps[lane] >= last_step
                flags[end + TERMINATED, column + lane] = is_out
                flags[end + TRUNCATED, column + lane] = is_late
                ends += is_out | is_late
        return ends

    def draw(
        blocks: Blocks,
        chosen: Flags,
        follows: bool,
        pools: Integers,
        pool_of: Any,
        noise: NDArray[np.float32],
    ) -> None:
        """Settle all that the chosen races' seeds decide; or, with `follows`, the next seeds."""
        for race in range(len(chosen)):
            if chosen[race]:
                block, lane = blocks[race // LANES], race % LANES
                if follows:
                    block.seed[lane] = following_seed(block.seed[lane])
                rules.forget_reset_options(block, lane)
                _draw_race(block, lane, pools[pool_of[race]], noise)

    def start(
        blocks: Blocks,
        geometry: Geometry,
        grids: Numbers,
        chosen: Flags,
        anew: bool,
    ) -> int:
        """Begin the chosen races. Their blocks, or with `anew` all, are observed again."""
        fault = 0
        for index in range(len(blocks)):
            block, has_changed = blocks[index], anew
            for lane in range(block.lanes):
                has_changed |= chosen[block.first_race + lane]
            for lane in range(block.lanes if has_changed else 0):
                if chosen[block.first_race + lane]:
                    line_up(block, lane, grids[block.circuit[lane]])
                    rules.start_race(block, lane, geometry, grids[block.circuit[lane]])
                    run_extra(block.extras.physics, block, geometry, lane)
                else:  # a race that goes on draws the same noise again
                    for car in range(len(block.cars)):
                        block.noise[car].stream[lane] = block.noise[car].last_stream[lane]
            if has_changed:
                observe(block, geometry, 0)
            fault |= block.fault
        return FAULT if fault else 0

    def report(blocks: Blocks, first_car: int, chosen: Flags, out: Report) -> int:
        """Read out the chosen races, for as many cars as `out` has room for, car after car."""
        ends = fault = 0
        for index in range(len(blocks)):
            block, start = blocks[index], 0
            while start < block.lanes:
                stop = start
                while stop < block.lanes and chosen[block.first_race + stop]:
                    stop += 1
                for car in range(len(out[1]) // len(chosen) if stop > start else 0):
                    first = car * len(chosen) + block.first_race
                    ends += report_lanes(block, first_car + car, start, stop, first, out)
                start = stop + 1
            fault |= block.fault
        return FAULT if fault else ends

    @inline
    def read_out(block: Block, index: int, obs: Observations) -> CarStep:
        car, hook, width = block.cars[index], block.hooks[_ADDING], block.setup.width
        for entry in range(width):
            obs[entry] = block.buffers[index].observation[entry, 0]
        if hook.code:
            call_at(hook.code, (block, index, 0, 1, hook.kept, obs[width:].ctypes.data, 0, 1))
        is_out, is_late = car.racing[0] <= block.over[0], block.steps[0] >= block.setup.last_step
        return car.reward[0], is_out, is_late, block.fault, shown_standing(block, index, 0)

    def step_one(
        blocks: Blocks,
        opponents: DriverTable,
        geometry: Geometry,
        action: int,
        pedal: float,
        wheel: float,
        obs: Observations,
    ) -> CarStep:
        """Step a batch of one, and read out its first car."""
        block = blocks[0]
        own = block.buffers[OWN]
        own.action[0], own.sticks[DRIVE, 0], own.sticks[STEER, 0] = action, pedal, wheel
        _drive_opponents(block, opponents)
        rules.step(block, geometry)
        observe(block, geometry, 1)
        return read_out(block, OWN, obs)

    def read_car(blocks: Blocks, index: int, obs: Observations) -> CarStep:
        """Read out a car of a batch of one."""
        return read_out(blocks[0], index, obs)

    def step_all(
        blocks: Blocks,
        opponents: DriverTable,
        geometry: Geometry,
        actions: Integers,
        observations: Observations,
        rewards: Numbers,
        scores: Scores,
        counts: Integers,
        flags: Flags,
    ) -> int:
        """Step and report every race; or none, if an action is out of range."""
        wrong, limit = False, np.uint64(BY_STICKS + 1 if blocks[0].setup.by_sticks else ACTIONS)
        own = actions[blocks[0].first_race : blocks[0].first_race + len(blocks) * LANES]
        for race in range(len(own)):
            wrong |= bool(np.uint64(own[race]) >= limit)
        if wrong:
            return WRONG_ACTION
        out, ends, fault = (observations, rewards, scores, counts, flags), 0, 0
        for index in range(len(blocks)):
            block, chosen = blocks[index], own[index * LANES :]
            for lane in range(block.lanes):
                block.buffers[OWN].action[lane] = chosen[lane]
            _drive_opponents(block, opponents)
            rules.step(block, geometry)
            observe(block, geometry, 1)
            ends += report_lanes(block, OWN, 0, block.lanes, block.first_race, out)
            fault |= block.fault
        return FAULT if fault else ends

    def run(
        blocks: Blocks,
        drivers: DriverTable,
        opponents: DriverTable,
        geometry: Geometry,
        behaviour: Records,
        steps: int,
    ) -> int:
        """Let the drivers race. A block does all its steps at once, while it is in the cache."""
        for index in range(len(blocks)):
            block = blocks[index]
            for _ in range(steps):
                if block.interrupted or block.lanes_over == block.lanes:
                    break
                drive(block, OWN, drivers)
                _drive_opponents(block, opponents)
                rules.step(block, geometry)
                observe(block, geometry, 1)
                if block.fault:
                    return FAULT
                if behaviour.shape[1]:
                    count_step(block, behaviour[index])
                    rules.count_behaviour(block, behaviour[index])
        return 0

    def count_behaviour(blocks: Blocks, behaviour: Records) -> None:
        """Count the step that `step_one` or `step_all` has just made."""
        for index in range(len(blocks)):
            count_step(blocks[index], behaviour[index])
            rules.count_behaviour(blocks[index], behaviour[index])

    functions: list[Any] = [draw, start, report, step_one, read_car, step_all, run, count_behaviour]
    return Kernels(*(kernel(variant(name, function)) for function in functions))
