"""The entry points from Python. `RaceBatch` checks what they are given."""

from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from carrace_gym.jit.compile import inline, kernel, routine, variant
from carrace_gym.jit.intrinsics import (
    TILE,
    call_at,
    raise_python_error,
    trailing_zeros,
    transpose_tile,
)
from carrace_gym.jit.views import entry_of
from carrace_gym.sim.car.actions import ACTIONS, BY_STICKS, DRIVE, STEER
from carrace_gym.sim.engine.race import (
    all_lanes,
    cars_in,
    draw_race,
    drive,
    judge,
    line_up,
    run_extra,
    run_hook,
    take_stock,
)
from carrace_gym.sim.engine.skipping import with_recent_flags
from carrace_gym.sim.observation.readings import STANDING
from carrace_gym.sim.state.arrays import (
    Bytes,
    Flags,
    Integers,
    Numbers,
    Observations,
    SensorRows,
)
from carrace_gym.sim.state.blocks import (
    ADDING,
    COUNTING,
    LANES,
    OPPONENT,
    OWN,
    Block,
    Blocks,
    DriverTable,
    Geometry,
    Starts,
)
from carrace_gym.sim.state.report import Report
from carrace_gym.sim.state.seeds import following_seed
from carrace_gym.sim.state.streams import Streams

# The reward, terminated, truncated, any fault, and the values of `STANDING`. Making a named tuple
# would take a kernel longer than a whole step does.
CarResult: TypeAlias = tuple[float, bool, bool, int, tuple[Any, ...]]

WRONG_ACTION, FAULT = -1, -2  # in place of a count of endings


@routine
def _put_observations(
    obs: SensorRows, start: int, stop: int, width: int, rows: Observations
) -> None:
    tiled_lanes = stop - (stop - start) % TILE
    tiled_entries = width - width % TILE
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
        block = blocks[race // LANES]
        lane = race % LANES
        slot = block.steps[lane] % trails.shape[1]
        for car in range(len(block.cars)):
            trails[race, slot, car, 0] = block.cars[car].x[lane]
            trails[race, slot, car, 1] = block.cars[car].y[lane]


@kernel
def put_sticks(
    blocks: Blocks, cars: Integers, races: Integers, sticks: NDArray[np.float32]
) -> None:
    """Set the next action of a car in each of some races, from rows of (drive, steer)."""
    for row, race in enumerate(races):
        buffers = blocks[race // LANES].buffers[cars[row]]
        lane = race % LANES
        buffers.action[lane] = BY_STICKS
        buffers.sticks[DRIVE, lane] = sticks[row, DRIVE]
        buffers.sticks[STEER, lane] = sticks[row, STEER]


@kernel
def add_entries(
    blocks: Blocks, car: int, code: int, kept: int, size: int, out: Observations
) -> None:
    """Let a callback for added entries fill `out`, a row a race."""
    for index in range(len(blocks)):
        block = blocks[index]
        first = out[index * LANES :].ctypes.data
        call_at(code, (block, car, 0, block.lanes, kept + index * size, first, out.shape[1], 1))
        raise_python_error()


@kernel
def copy_lanes(memory: Bytes, rows: Integers, lanes: int, stored: Bytes, loads: bool) -> None:
    """Copy the first `lanes` of each block to a row of `stored`, or else back from one.

    `memory` has the bytes of the blocks, and `rows` are their `lane_rows`. A single stored row is
    loaded into every block.
    """
    for index in range(len(memory)):
        first = 0
        for row in range(len(rows)):
            size = rows[row, 1] * lanes
            live = memory[index, rows[row, 0] :]
            kept = stored[index % len(stored), first:]
            source, target = (kept, live) if loads else (live, kept)
            for byte in range(np.uintp(size)):
                target[byte] = source[byte]
            first += size


@kernel
def decide(blocks: Blocks, car: int, drivers: DriverTable) -> int:
    """Let one car's compiled drivers choose, without a step."""
    fault = 0
    for index in range(len(blocks)):
        drive(blocks[index], car, drivers)
        fault |= blocks[index].fault
    return fault


@inline
def _is_late(block: Block, lane: int) -> Any:
    return block.steps[lane] >= block.setup.last_step


@inline
def _late_lanes(block: Block) -> int:
    lanes = range(np.uintp(block.lanes))
    steps_left = 0
    late = 0
    for lane in lanes:
        steps_left |= block.setup.last_step - 1 - block.steps[lane]
    if steps_left < 0:  # some race has none
        for lane in lanes:
            late |= int(_is_late(block, lane)) << int(np.int64(lane))
    return late


@inline
def _finished_lanes(block: Block) -> int:
    """Those in which every learner's episode has ended in this step."""
    lanes: int = all_lanes(block)
    for car in range(block.setup.learners):
        lanes &= block.reported[car]
    return lanes


@inline
def _fill(flags: Flags, count: int, value: bool) -> None:
    for entry in range(count):
        flags[entry] = value


@inline
def _lanes_of(block: Block, chosen: Flags) -> int:
    """The block's share of the chosen races."""
    own = chosen[block.first_race :]
    lanes = 0
    for lane in range(block.lanes):
        lanes |= int(own[lane]) << lane
    return lanes


@routine
def _show_frame(block: Block) -> None:
    """Added entries in Python may remember, so they also see the frames that are not read out."""
    hook = block.hooks[ADDING]
    if hook.calls_python:
        for index in range(block.setup.learners):
            run_hook(hook, (block, index, 0, block.lanes, hook.kept, 0, 0, 0))


class Kernels(NamedTuple):
    """The kernels that each ground compiles for itself, so that neither pays for the other."""

    draw: Callable[..., None]
    start: Callable[..., int]
    report: Callable[..., int]
    read_car: Callable[..., CarResult]
    step_one: Callable[..., CarResult]
    step_many: Callable[..., int]
    run: Callable[..., int]


def kernels_of(name: str, rules: ModuleType, info_names: Iterable[str]) -> Kernels:
    """`rules` is a ground's module `race`."""
    put_standing = entry_of(list(map(STANDING.index, info_names)))

    @inline
    def shown_standing(block: Block, index: int, lane: int) -> tuple[Any, ...]:
        return with_recent_flags(rules.standing(block, index, lane), block.recent[index, lane])

    @routine
    def observe(block: Block, geometry: Geometry, moved: int) -> None:
        """The reward and the ending see the true state, so they come before any noise."""
        rules.sense(block, geometry)
        for sensor in range(block.setup.sensors):
            for index in range(min(cars_in(block), block.setup.sensed_in_full)):
                run_extra(block.sensors[sensor], block, geometry, index)
        judge(block, moved)
        if block.extras.flags:
            for index in range(cars_in(block)):
                run_extra(block.extras.flags, block, geometry, index)
        for index in range(min(cars_in(block), block.setup.noisy_cars)):
            noise = block.noise[index]
            for lane in range(block.lanes):
                noise.last_stream[lane] = noise.stream[lane]
            run_extra(block.extras.noise, block, geometry, index)
        counting = block.hooks[COUNTING]
        if counting.code:
            call_at(counting.code, (block, OWN, 0, block.lanes, counting.kept, 0, 0, 0))
        block.beginning = 0

    @inline
    def move_cars(block: Block, opponents: DriverTable, geometry: Geometry) -> None:
        """One frame. The learners' actions are in their buffers."""
        for car in range(OPPONENT, cars_in(block)):
            drive(block, car, opponents)
        rules.step(block, geometry)

    @routine
    def draw_lane(block: Block, lane: int, starts: Starts, follows: bool) -> None:
        if follows:
            block.seed[lane] = following_seed(block.seed[lane])
        rules.forget_reset_options(block, lane)
        draw_race(block, lane, starts)

    @routine
    def begin_races(block: Block, geometry: Geometry, grids: Numbers) -> None:
        """Of the lanes that have drawn new ones. They are still to be observed."""
        lanes = block.beginning
        while lanes:
            lane = trailing_zeros(lanes)
            line_up(block, lane, grids[block.circuit[lane]])
            rules.start_race(block, lane, geometry, grids[block.circuit[lane]])
            run_extra(block.extras.physics, block, geometry, lane)
            lanes &= lanes - 1
        take_stock(block)

    @inline
    def report_run(
        block: Block, index: int, start: int, stop: int, first: int, out: Report
    ) -> None:
        rows = out.sensors[first:]
        width = block.setup.width
        hook = block.hooks[ADDING]
        _put_observations(block.buffers[index].observation, start, stop, width, rows)
        if hook.code:
            added = rows[0, width:].ctypes.data
            run_hook(hook, (block, index, start, stop, hook.kept, added, rows.shape[1], 1))
        column: Any = np.uintp(first)  # unsigned indices need no test for being negative
        for lane in range(np.uintp(start), np.uintp(stop)):
            put_standing(out.standing, column + lane, shown_standing(block, index, lane))

    @inline
    def report_lanes(block: Block, index: int, lanes: int, first: int, out: Report) -> None:
        """Read out one car in a set of lanes. `first` is the entry of the block's first lane."""
        while lanes:
            start = trailing_zeros(lanes)
            stop = start + trailing_zeros(~(lanes >> start))
            report_run(block, index, start, stop, first, out)
            lanes = lanes >> stop << stop

    @inline
    def report_car(block: Block, index: int, frame: int, ending: int, out: Report) -> None:
        """Follows a frame of a step, in which the car's episode is `ending` in some lanes.

        A lane is read out after the step's last frame, or after the one that ends its episode.
        """
        rewards = out.rewards
        car = block.cars[index]
        first = index * block.setup.races + block.first_race
        column: Any = np.uintp(first)
        if frame == 0:
            block.reported[index] = 0
            for lane in range(np.uintp(block.lanes)):
                rewards[column + lane] = car.reward[lane]
            _fill(out.terminated[first:], block.lanes, False)
            _fill(out.truncated[first:], block.lanes, False)
            _fill(out.filled_in[first:], block.lanes, True)
        going_on = all_lanes(block) & ~block.reported[index]
        if frame:
            for lane in range(block.lanes):
                if going_on >> lane & 1:
                    rewards[first + lane] += car.reward[lane]
        lanes = ending = ending & going_on
        while lanes:
            lane = trailing_zeros(lanes)
            out.terminated[first + lane] = block.out[index] >> lane & 1
            out.truncated[first + lane] = _is_late(block, lane)
            lanes &= lanes - 1
        block.reported[index] |= ending
        is_last = frame == block.setup.frame_skip - 1
        report_lanes(block, index, going_on if is_last else ending, first, out)

    def draw(
        blocks: Blocks, starts: Starts, races: Integers, seeds: Streams, follows: bool
    ) -> None:
        """Give these races any `seeds`, or with `follows` the ones after, and let them draw."""
        for row, race in enumerate(races):
            block = blocks[race // LANES]
            lane = race % LANES
            if len(seeds):
                block.seed[lane] = seeds[row]
            draw_lane(block, lane, starts, follows)

    def start(blocks: Blocks, geometry: Geometry, grids: Numbers, anew: bool) -> int:
        """Begin the races that have drawn. Their blocks, or with `anew` all, are observed again."""
        fault = 0
        for index in range(len(blocks)):
            block = blocks[index]
            if anew or block.beginning:
                for car in range(block.setup.noisy_cars):
                    noise = block.noise[car]
                    for lane in range(block.lanes):  # a race that goes on draws the same again
                        noise.stream[lane] = noise.last_stream[lane]
                begin_races(block, geometry, grids)
                observe(block, geometry, 0)
            fault |= block.fault
        return fault

    def report(blocks: Blocks, first_car: int, chosen: Flags, out: Report) -> int:
        """Read out the chosen races as they stand, for as many cars as `out` has room for."""
        fault = 0
        for index in range(len(blocks)):
            block = blocks[index]
            for car in range(len(out.rewards) // len(chosen)):
                first = car * len(chosen) + block.first_race
                report_lanes(block, first_car + car, _lanes_of(block, chosen), first, out)
            fault |= block.fault
        return fault

    @inline
    def result_of(block: Block, index: int, reward: float, sensors: Observations) -> CarResult:
        hook = block.hooks[ADDING]
        width = block.setup.width
        for entry in range(width):
            sensors[entry] = block.buffers[index].observation[entry, 0]
        if hook.code:
            run_hook(hook, (block, index, 0, 1, hook.kept, sensors[width:].ctypes.data, 0, 1))
        standing = shown_standing(block, index, 0)
        return reward, block.out[index] > 0, _is_late(block, 0), block.fault, standing

    def read_car(blocks: Blocks, index: int, sensors: Observations) -> CarResult:
        """Read out any learner's car of a batch of one, as it stands."""
        return result_of(blocks[0], index, blocks[0].cars[index].reward[0], sensors)

    def step_one(
        blocks: Blocks,
        opponents: DriverTable,
        geometry: Geometry,
        key: int,
        pedal: float,
        wheel: float,
        sensors: Observations,
    ) -> CarResult:
        """Step a batch of one, and read out its first car."""
        block = blocks[0]
        own = block.buffers[OWN]
        reward = -0.0  # unlike 0.0, it changes no bit of what is added to it
        for frame in range(block.setup.frame_skip):
            if frame:
                _show_frame(block)
            own.action[0], own.sticks[DRIVE, 0], own.sticks[STEER, 0] = key, pedal, wheel
            move_cars(block, opponents, geometry)
            observe(block, geometry, 1)
            reward += block.cars[OWN].reward[0]
            if block.out[OWN] or _is_late(block, 0):
                break
        return result_of(block, OWN, reward, sensors)

    def step_many(
        blocks: Blocks,
        opponents: DriverTable,
        geometry: Geometry,
        starts: Starts,
        keys: Integers,
        frames: tuple[int, int],
        ended: Flags,
        restarts: bool,
        out: Report,
    ) -> int:
        """Play a range of the frames of a step; or none, if a key is out of range.

        `keys` has the entries of a report, and any sticks are in the buffers already. With
        `restarts`, the races that had `ended` begin anew in place of the step, so that their blocks
        are observed only once. After the last frame, it marks and counts those that have ended.
        """
        setup = blocks[0].setup
        wrong = False
        limit = np.uint64(BY_STICKS + 1 if setup.by_sticks else ACTIONS)
        for entry in range(len(keys)):
            wrong |= bool(np.uint64(keys[entry]) >= limit)
        if wrong:
            return WRONG_ACTION
        ends = fault = 0
        for index in range(len(blocks)):
            block = blocks[index]
            waiting = _lanes_of(block, ended) if restarts else 0
            for frame in range(*frames):
                if frame:
                    if _finished_lanes(block) == all_lanes(block):
                        break
                    _show_frame(block)
                for car in range(setup.learners):
                    own = keys[car * setup.races + block.first_race :]
                    for lane in range(block.lanes):
                        block.buffers[car].action[lane] = own[lane]
                move_cars(block, opponents, geometry)
                if waiting and frame == setup.frame_skip - 1:
                    lanes = waiting
                    while lanes:
                        lane = trailing_zeros(lanes)
                        draw_lane(block, lane, starts, True)
                        ended[block.first_race + lane] = False
                        lanes &= lanes - 1
                    begin_races(block, geometry, starts.grids)
                idle = waiting | _finished_lanes(block) if frame else waiting
                observe(block, geometry, all_lanes(block) & ~idle)
                late = _late_lanes(block)
                for car in range(setup.learners):
                    report_car(block, car, frame, (block.out[car] | late) & ~waiting, out)
            finished = _finished_lanes(block) if frames[1] == setup.frame_skip else 0
            while finished:
                ended[block.first_race + trailing_zeros(finished)] = True
                ends += 1
                finished &= finished - 1
            fault |= block.fault
        return FAULT if fault else ends

    def run(
        blocks: Blocks, drivers: DriverTable, opponents: DriverTable, geometry: Geometry, steps: int
    ) -> int:
        """Let the drivers race. A block does all its steps at once, while it is in the cache."""
        for index in range(len(blocks)):
            block = blocks[index]
            for _ in range(steps):
                if block.interrupted or block.lanes_over == block.lanes:
                    break
                drive(block, OWN, drivers)
                move_cars(block, opponents, geometry)
                observe(block, geometry, all_lanes(block))
                if block.fault:
                    return FAULT
        return 0

    functions: list[Any] = [draw, start, report, read_car, step_one, step_many, run]
    return Kernels(*(kernel(variant(name, function)) for function in functions))
