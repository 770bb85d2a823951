"""The entry points from Python. `RaceBatch` checks what they are given."""

from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from carrace_gym.jit.compile import inline, kernel, routine, variant
from carrace_gym.jit.intrinsics import TILE, transpose_tile
from carrace_gym.sim.actions import ACTIONS, BY_STICKS, DRIVE, STEER
from carrace_gym.sim.arrays import Integers, Numbers, Observations, Scores
from carrace_gym.sim.behaviour import count_step
from carrace_gym.sim.race import best_other, cars_in, drive, reward_of
from carrace_gym.sim.state import (
    LANES,
    OPPONENT,
    OWN,
    Block,
    Blocks,
    DriverTable,
    Extras,
    Geometry,
    Records,
)


@routine
def _report(
    block: Block, car: int, observations: Observations, rewards: Numbers, scores: Scores
) -> None:
    obs, width = block.buffers[car].observation, observations.shape[1]
    tiled_lanes, tiled_entries = block.lanes - block.lanes % TILE, width - width % TILE
    for entry in range(0, tiled_entries, TILE):
        for lane in range(0, tiled_lanes, TILE):
            transpose_tile(obs, observations, entry, lane)
    for entry in range(tiled_entries, width):
        for lane in range(tiled_lanes):
            observations[lane, entry] = obs[entry, lane]
    for lane in range(tiled_lanes, block.lanes):
        for entry in range(width):
            observations[lane, entry] = obs[entry, lane]
    for lane in range(block.lanes):
        rewards[lane] = reward_of(block, car, lane)
        scores[lane] = block.cars[car].score[lane]


@kernel
def report(
    blocks: Blocks, car: int, observations: Observations, rewards: Numbers, scores: Scores
) -> None:
    """Read out one car of each race."""
    for index in range(len(blocks)):
        first = index * LANES
        _report(blocks[index], car, observations[first:], rewards[first:], scores[first:])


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


@inline
def _drive_opponents(block: Block, opponents: DriverTable) -> None:
    for car in range(OPPONENT, cars_in(block)):
        drive(block.buffers[car], block.lanes, opponents)


@kernel
def decide(blocks: Blocks, car: int, drivers: DriverTable) -> None:
    """Let one car's compiled drivers choose, without a step."""
    for index in range(len(blocks)):
        drive(blocks[index].buffers[car], blocks[index].lanes, drivers)


class Kernels(NamedTuple):
    """The kernels that each ground compiles for itself, so that neither pays for the other."""

    start: Callable[..., None]
    step_one: Callable[..., tuple[float, Any, Any, bool, Any]]
    step_all: Callable[..., bool]
    run: Callable[..., None]
    count_behaviour: Callable[..., None]


def kernels_of(name: str, rules: ModuleType) -> Kernels:
    """`rules` has `start_race`, `observe`, `step`, `standing` and `count_behaviour`."""

    def start(
        blocks: Blocks, geometry: Geometry, extras: Extras, chosen: NDArray[np.bool_]
    ) -> None:
        """Begin the races marked in `chosen`, (blocks, LANES). Every race is observed anew."""
        for index in range(len(blocks)):
            block = blocks[index]
            for lane in range(block.lanes):
                if chosen[index, lane]:
                    rules.start_race(block, lane, geometry)
            rules.observe(block, geometry, extras)

    def step_one(
        blocks: Blocks,
        opponents: DriverTable,
        geometry: Geometry,
        extras: Extras,
        action: int,
        obs: Observations,
    ) -> tuple[float, Any, Any, bool, Any]:
        """Step a batch of one. Returns the reward, two scores, if it is over, and a standing."""
        block = blocks[0]
        buffers, own = block.buffers[OWN], block.cars[OWN]
        buffers.action[0] = action
        _drive_opponents(block, opponents)
        rules.step(block, geometry, extras)
        for entry in range(len(obs)):
            obs[entry] = buffers.observation[entry, 0]
        reward, standing = reward_of(block, OWN, 0), rules.standing(block, OWN, 0, extras)
        return reward, own.score[0], best_other(block, OWN, 0)[0], block.over[0] > 0, standing

    def step_all(
        blocks: Blocks,
        opponents: DriverTable,
        geometry: Geometry,
        extras: Extras,
        actions: Integers,
        observations: Observations,
        rewards: Numbers,
        scores: Scores,
        opponent_scores: Scores,
    ) -> bool:
        """Step every race, or none and return False if an action is out of range."""
        wrong, limit = False, np.uint64(BY_STICKS + 1 if blocks[0].setup.by_sticks else ACTIONS)
        for race in range(len(actions)):
            wrong |= bool(np.uint64(actions[race]) >= limit)
        if wrong:
            return False
        for index in range(len(blocks)):
            block, first = blocks[index], index * LANES
            chosen, scored = actions[first:], opponent_scores[first:]
            for lane in range(block.lanes):
                block.buffers[OWN].action[lane] = chosen[lane]
            _drive_opponents(block, opponents)
            rules.step(block, geometry, extras)
            _report(block, OWN, observations[first:], rewards[first:], scores[first:])
            for lane in range(block.lanes):
                scored[lane] = best_other(block, OWN, lane)[0]
        return True

    def run(
        blocks: Blocks,
        drivers: DriverTable,
        opponents: DriverTable,
        geometry: Geometry,
        extras: Extras,
        behaviour: Records,
        steps: int,
    ) -> None:
        """Let the drivers race. A block does all its steps at once, while it is in the cache."""
        for index in range(len(blocks)):
            block = blocks[index]
            for _ in range(steps):
                if block.interrupted:
                    return
                if block.lanes_over == block.lanes:
                    break
                drive(block.buffers[OWN], block.lanes, drivers)
                _drive_opponents(block, opponents)
                rules.step(block, geometry, extras)
                if behaviour.shape[1]:
                    count_step(block, behaviour[index])
                    rules.count_behaviour(block, behaviour[index])

    def count_behaviour(blocks: Blocks, behaviour: Records) -> None:
        """Count the step that `step_one` or `step_all` has just made."""
        for index in range(len(blocks)):
            count_step(blocks[index], behaviour[index])
            rules.count_behaviour(blocks[index], behaviour[index])

    functions: list[Any] = [start, step_one, step_all, run, count_behaviour]
    return Kernels(*(kernel(variant(name, function)) for function in functions))
