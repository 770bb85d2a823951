"""The entry points from Python. `RaceBatch` checks what they are given."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from carrace_gym.jit.compile import kernel, routine
from carrace_gym.jit.intrinsics import TILE, transpose_tile
from carrace_gym.sim.actions import ACTIONS
from carrace_gym.sim.behaviour import Behaviours, count_step
from carrace_gym.sim.grounds import ground_of
from carrace_gym.sim.race import DriverTable, drive, reward_of
from carrace_gym.sim.state import LANES, OPPONENT, OWN, Block, Blocks

Observations: TypeAlias = NDArray[np.float32]
Integers: TypeAlias = NDArray[np.int64]
Rewards: TypeAlias = NDArray[np.float64]
Scores: TypeAlias = NDArray[Any]  # int64 points in the open field, float64 progress on a circuit
Geometry: TypeAlias = NDArray[Any]  # the open field's stored waypoints, or the circuits' gates


@kernel
def start(blocks: Blocks, geometry: Geometry, chosen: NDArray[np.bool_]) -> None:
    """Begin the races marked in `chosen`, (blocks, LANES). Every race is observed anew."""
    for index in range(len(blocks)):
        block = blocks[index]
        for lane in range(block.lanes):
            if chosen[index, lane]:
                ground_of(block).start_race(block, lane, geometry)
        ground_of(block).observe(block, geometry)


@kernel
def step_one(
    blocks: Blocks,
    opponents: DriverTable,
    geometry: Geometry,
    action: int,
    observation: Observations,
) -> tuple[float, Any, Any]:
    """Step a batch of one. Returns the reward and the two scores."""
    block = blocks[0]
    buffers, own, opponent = block.buffers[OWN], block.cars[OWN], block.cars[OPPONENT]
    buffers.action[0] = action
    drive(block.buffers[OPPONENT], block.lanes, opponents)
    ground_of(block).advance(block, geometry)
    for entry in range(len(buffers.observation)):
        observation[entry] = buffers.observation[entry, 0]
    return reward_of(block, own, opponent, 0), own.score[0], opponent.score[0]


@routine
def _report(
    block: Block, car: int, observations: Observations, rewards: Rewards, scores: Scores
) -> None:
    own, other, obs = block.cars[car], block.cars[1 - car], block.buffers[car].observation
    tiled = block.lanes - block.lanes % TILE
    for entry in range(0, len(obs), TILE):  # each layout's width is a multiple of TILE
        for lane in range(0, tiled, TILE):
            transpose_tile(obs, observations, entry, lane)
    for lane in range(tiled, block.lanes):
        for entry in range(len(obs)):
            observations[lane, entry] = obs[entry, lane]
    for lane in range(block.lanes):
        rewards[lane] = reward_of(block, own, other, lane)
        scores[lane] = own.score[lane]


@kernel
def report(
    blocks: Blocks, car: int, observations: Observations, rewards: Rewards, scores: Scores
) -> None:
    """Read out one car of each race."""
    for index in range(len(blocks)):
        first = index * LANES
        _report(blocks[index], car, observations[first:], rewards[first:], scores[first:])


@kernel
def step_all(
    blocks: Blocks,
    opponents: DriverTable,
    geometry: Geometry,
    actions: Integers,
    observations: Observations,
    rewards: Rewards,
    scores: Scores,
    opponent_scores: Scores,
) -> bool:
    """Step every race, or none and return False if an action is out of range."""
    wrong = False
    for race in range(len(actions)):
        wrong |= bool(np.uint64(actions[race]) >= np.uint64(ACTIONS))
    if wrong:
        return False
    for index in range(len(blocks)):
        block, first = blocks[index], index * LANES
        chosen, scored = actions[first:], opponent_scores[first:]
        for lane in range(block.lanes):
            block.buffers[OWN].action[lane] = chosen[lane]
        if block.any_duel:
            drive(block.buffers[OPPONENT], block.lanes, opponents)
        ground_of(block).advance(block, geometry)
        _report(block, OWN, observations[first:], rewards[first:], scores[first:])
        for lane in range(block.lanes):
            scored[lane] = block.cars[OPPONENT].score[lane]
    return True


@kernel
def run(
    blocks: Blocks,
    drivers: DriverTable,
    opponents: DriverTable,
    geometry: Geometry,
    behaviour: Behaviours,
    steps: int,
) -> None:
    """Let the drivers race. A block does all its steps at once, while it is in the cache."""
    for index in range(len(blocks)):
        block = blocks[index]
        for _ in range(steps):
            if block.interrupted:
                return
            drive(block.buffers[OWN], block.lanes, drivers)
            if block.any_duel:
                drive(block.buffers[OPPONENT], block.lanes, opponents)
            ground_of(block).advance(block, geometry)
            if behaviour.shape[1]:
                count_step(block, behaviour[index])
                ground_of(block).watch(block, behaviour[index])


@kernel
def watch(blocks: Blocks, behaviour: Behaviours) -> None:
    """Count the step that `step_one` or `step_all` has just made."""
    for index in range(len(blocks)):
        count_step(blocks[index], behaviour[index])
        ground_of(blocks[index]).watch(blocks[index], behaviour[index])


@kernel
def record_positions(blocks: Blocks, trails: NDArray[np.float32]) -> None:
    """Put each car's place into `trails`, a ring of shape (races, length, 2 cars, 2)."""
    for race in range(len(trails)):
        block, lane = blocks[race // LANES], race % LANES
        slot = block.steps[lane] % trails.shape[1]
        for car in range(2):
            trails[race, slot, car, 0] = block.cars[car].x[lane]
            trails[race, slot, car, 1] = block.cars[car].y[lane]


@kernel
def decide(blocks: Blocks, drivers: DriverTable) -> None:
    """Only let the learner's drivers choose, so that their time can be taken."""
    for index in range(len(blocks)):
        drive(blocks[index].buffers[OWN], blocks[index].lanes, drivers)
