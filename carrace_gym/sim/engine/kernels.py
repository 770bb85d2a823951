"""The entry points from Python. `RaceBatch` checks what they are given."""

from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from carrace_gym.jit.compile import inline, kernel, routine, variant
from carrace_gym.jit.intrinsics import TILE, call_at, trailing_zeros, transpose_tile
from carrace_gym.jit.views import column_of
from carrace_gym.sim.car.actions import ACTIONS, BY_STICKS, DRIVE, STEER
from carrace_gym.sim.engine.behaviour import count_step
from carrace_gym.sim.engine.race import cars_in, drive, end_car, judge, line_up, run_extra
from carrace_gym.sim.engine.skipping import with_recent_flags
from carrace_gym.sim.observation.readings import STANDING
from carrace_gym.sim.state.arrays import Flags, Integers, Numbers, Observations, Scores, SensorRows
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
from carrace_gym.sim.state.report import TERMINATED, TRUNCATED, InfoNames
from carrace_gym.sim.state.seeds import following_seed
from carrace_gym.sim.state.streams import Topic, numbered, open_stream

# The reward, terminated, truncated, any fault, and the values of `STANDING`. Making a named tuple
# would take a kernel longer than a whole step does.
CarResult: TypeAlias = tuple[float, bool, bool, int, tuple[Any, ...]]
ReportArrays: TypeAlias = tuple[Observations, Numbers, Scores, Integers, Flags]

WRONG_ACTION, FAULT = -1, -2  # in place of a count of endings
_ADDING = 2  # the place of the added entries among a block's hooks
_numbered = inline(numbered)


@routine
def _put_observations(
    obs: SensorRows, start: int, stop: int, width: int, rows: Observations
) -> None:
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
def put_sticks(
    blocks: Blocks, cars: Integers, races: Integers, sticks: NDArray[np.float32]
) -> None:
    """Set the next action of a car in each of some races, from rows of (drive, steer)."""
    for row, race in enumerate(races):
        buffers, lane = blocks[race // LANES].buffers[cars[row]], race % LANES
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


@inline
def _is_out(block: Block, index: int, lane: int) -> Any:
    return block.cars[index].racing[lane] <= block.over[lane]


@inline
def _is_late(block: Block, lane: int) -> Any:
    return block.steps[lane] >= block.setup.last_step


@inline
def _all_lanes(block: Block) -> Any:
    """A set of lanes has a bit for each."""
    return (1 << block.lanes) - 1


@routine
def _repeat_sticks(block: Block, index: int, frame: int) -> None:
    """A move changes a car's sticks, so those of a step's first frame are held for the others."""
    buffers = block.buffers[index]
    for stick in (DRIVE, STEER):
        for lane in range(block.lanes):
            if frame == 0:
                buffers.held[stick, lane] = buffers.sticks[stick, lane]
            buffers.sticks[stick, lane] = buffers.held[stick, lane]


class Kernels(NamedTuple):
    """The kernels that each ground compiles for itself, so that neither pays for the other."""

    draw: Callable[..., None]
    start: Callable[..., int]
    report: Callable[..., int]
    report_frame: Callable[..., int]
    read_car: Callable[..., CarResult]
    step_one: Callable[..., CarResult]
    step_many: Callable[..., int]
    run: Callable[..., int]


def kernels_of(name: str, rules: ModuleType, names: InfoNames) -> Kernels:
    """`rules` is a ground's module `race`."""
    put_scores, put_counts, put_flags = (column_of(list(map(STANDING.index, k))) for k in names)
    terminated, truncated = (len(names.flags) + 3 + row for row in (TERMINATED, TRUNCATED))

    @inline
    def shown_standing(block: Block, index: int, lane: int) -> tuple[Any, ...]:
        return with_recent_flags(rules.standing(block, index, lane), block.recent[index, lane])

    @routine
    def observe(block: Block, geometry: Geometry, has_moved: int) -> None:
        """The reward and the ending see the true state, so they come before any noise."""
        rules.sense(block, geometry)
        for sensor in range(block.setup.sensors):
            for index in range(min(cars_in(block), block.setup.sensed_in_full)):
                run_extra(block.sensors[sensor], block, geometry, index)
        judge(block, has_moved)
        for index in range(cars_in(block) if block.extras.flags else 0):
            run_extra(block.extras.flags, block, geometry, index)
        for index in range(cars_in(block) if block.extras.noise else 0):
            noise = block.noise[index]
            if noise.any:
                for lane in range(block.lanes):
                    noise.last_stream[lane] = noise.stream[lane]
                run_extra(block.extras.noise, block, geometry, index)

    @inline
    def play_frame(block: Block, opponents: DriverTable, geometry: Geometry) -> None:
        """The learners' actions are in their buffers."""
        for car in range(OPPONENT, cars_in(block)):
            drive(block, car, opponents)
        rules.step(block, geometry)
        observe(block, geometry, 1)

    @inline
    def report_run(
        block: Block, index: int, start: int, stop: int, first: int, out: ReportArrays
    ) -> None:
        sensors, _, scores, counts, flags = out
        rows, width, hook = sensors[first:], block.setup.width, block.hooks[_ADDING]
        _put_observations(block.buffers[index].observation, start, stop, width, rows)
        if hook.code:
            added = rows[0, width:].ctypes.data
            call_at(hook.code, (block, index, start, stop, hook.kept, added, rows.shape[1], 1))
        column: Any = np.uintp(first)  # unsigned indices need no test for being negative
        for lane in range(np.uintp(start), np.uintp(stop)):
            standing = shown_standing(block, index, lane)
            put_scores(scores, column + lane, standing)
            put_counts(counts, column + lane, standing)
            put_flags(flags, column + lane, standing)

    @inline
    def report_lanes(block: Block, index: int, lanes: int, first: int, out: ReportArrays) -> None:
        """Read out one car in a set of lanes. `first` is the entry of the block's first lane."""
        while lanes:
            start = trailing_zeros(lanes)
            stop = start + trailing_zeros(~(lanes >> start))
            report_run(block, index, start, stop, first, out)
            lanes = lanes >> stop << stop

    @inline
    def report_car(block: Block, index: int, first: int, frame: int, out: ReportArrays) -> int:
        """Follows a frame of a step. Returns how many of the car's episodes it has ended.

        A lane is read out after the step's last frame, or after the one that ends its episode.
        """
        rewards, flags, car = out[1], out[4], block.cars[index]
        column: Any = np.uintp(first)
        lanes, going_on, ending = range(np.uintp(block.lanes)), _all_lanes(block), 0
        if frame == 0:
            for lane in lanes:
                rewards[column + lane] = car.reward[lane]
        else:
            for lane in range(block.lanes):
                if flags[terminated, first + lane] or flags[truncated, first + lane]:
                    going_on &= ~(1 << lane)
                else:
                    rewards[first + lane] += car.reward[lane]
        steps_left = ends = 0  # the first is negative if any race has none
        for lane in lanes:
            steps_left |= block.setup.last_step - 1 - block.steps[lane]
        if steps_left < 0 or block.lanes_over or block.setup.learners > 1:
            for lane in range(block.lanes):
                is_out, is_late = _is_out(block, index, lane), _is_late(block, lane)
                if going_on >> lane & 1 and (is_out or is_late):
                    flags[terminated, first + lane], flags[truncated, first + lane] = (
                        is_out,
                        is_late,
                    )
                    ending |= 1 << lane
                    ends += 1
        is_last = frame == block.setup.frame_skip - 1
        report_lanes(block, index, going_on if is_last else ending, first, out)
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

    def report(blocks: Blocks, first_car: int, chosen: Flags, out: ReportArrays) -> int:
        """Read out the chosen races as they stand, for as many cars as `out` has room for."""
        fault = 0
        for index in range(len(blocks)):
            block, lanes = blocks[index], 0
            for lane in range(block.lanes):
                lanes |= chosen[block.first_race + lane] << lane
            for car in range(len(out[1]) // len(chosen)):
                first = car * len(chosen) + block.first_race
                report_lanes(block, first_car + car, lanes, first, out)
            fault |= block.fault
        return FAULT if fault else 0

    @inline
    def report_learners(block: Block, frame: int, out: ReportArrays) -> int:
        ends = 0
        for car in range(block.setup.learners):
            ends += report_car(block, car, car * block.setup.races + block.first_race, frame, out)
        return ends

    def report_frame(blocks: Blocks, frame: int, out: ReportArrays) -> int:
        """The part of `step_many` that follows a frame, for a step that Python takes apart."""
        ends = fault = 0
        for index in range(len(blocks)):
            ends += report_learners(blocks[index], frame, out)
            fault |= blocks[index].fault
        return FAULT if fault else ends

    @inline
    def result_of(block: Block, index: int, reward: float, sensors: Observations) -> CarResult:
        hook, width = block.hooks[_ADDING], block.setup.width
        for entry in range(width):
            sensors[entry] = block.buffers[index].observation[entry, 0]
        if hook.code:
            call_at(hook.code, (block, index, 0, 1, hook.kept, sensors[width:].ctypes.data, 0, 1))
        standing = shown_standing(block, index, 0)
        return reward, _is_out(block, index, 0), _is_late(block, 0), block.fault, standing

    def read_car(blocks: Blocks, index: int, sensors: Observations) -> CarResult:
        """Read out any car of a batch of one, as it stands."""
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
        for _ in range(block.setup.frame_skip):
            own.action[0], own.sticks[DRIVE, 0], own.sticks[STEER, 0] = key, pedal, wheel
            play_frame(block, opponents, geometry)
            reward += block.cars[OWN].reward[0]
            if _is_out(block, OWN, 0) or _is_late(block, 0):
                break
        return result_of(block, OWN, reward, sensors)

    def step_many(
        blocks: Blocks,
        opponents: DriverTable,
        geometry: Geometry,
        keys: Integers,
        sensors: Observations,
        rewards: Numbers,
        scores: Scores,
        counts: Integers,
        flags: Flags,
    ) -> int:
        """Step every race; or none, if a key is out of range. Returns how many episodes ended.

        `keys` has the entries of a report. Any sticks are in the buffers already.
        """
        setup, wrong = blocks[0].setup, False
        limit = np.uint64(BY_STICKS + 1 if setup.by_sticks else ACTIONS)
        for entry in range(len(keys)):
            wrong |= bool(np.uint64(keys[entry]) >= limit)
        if wrong:
            return WRONG_ACTION
        out, ends, fault = (sensors, rewards, scores, counts, flags), 0, 0
        for index in range(len(blocks)):
            block, ended = blocks[index], 0
            for frame in range(setup.frame_skip):
                for car in range(setup.learners):
                    own = keys[car * setup.races + block.first_race :]
                    for lane in range(block.lanes):
                        block.buffers[car].action[lane] = own[lane]
                    if setup.by_sticks and setup.frame_skip > 1:
                        _repeat_sticks(block, car, frame)
                play_frame(block, opponents, geometry)
                ended += report_learners(block, frame, out)
                if ended == block.lanes * setup.learners:
                    break
            ends += ended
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
                play_frame(block, opponents, geometry)
                if block.fault:
                    return FAULT
                if behaviour.shape[1]:
                    count_step(block, behaviour[index])
                    rules.count_behaviour(block, behaviour[index])
        return 0

    functions: list[Any] = [draw, start, report, report_frame, read_car, step_one, step_many, run]
    return Kernels(*(kernel(variant(name, function)) for function in functions))
