"""The entry points from Python. `RaceBatch` checks what they are given."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from carrace_gym.sim.actions import ACTIONS
from carrace_gym.sim.conduct import observe_conduct
from carrace_gym.sim.intrinsics import TILE, transpose_tile
from carrace_gym.sim.jit import kernel, routine
from carrace_gym.sim.observation import ENTRIES
from carrace_gym.sim.race import DriverTable, advance, drive, observe, reward_of, start_race
from carrace_gym.sim.state import LANES, OWN, RIVAL, Block, Blocks
from carrace_gym.sim.waypoints import Tracks

Observations: TypeAlias = NDArray[np.float32]
Integers: TypeAlias = NDArray[np.int64]
Rewards: TypeAlias = NDArray[np.float64]


@kernel
def start(blocks: Blocks, tracks: Tracks, chosen: NDArray[np.bool_]) -> None:
    """Begin the races marked in `chosen`, (blocks, LANES). Every race is observed anew."""
    for index in range(len(blocks)):
        block = blocks[index]
        for lane in range(block.lanes):
            if chosen[index, lane]:
                start_race(block, lane, tracks)
        observe(block)


@kernel
def step_one(
    blocks: Blocks, rivals: DriverTable, tracks: Tracks, action: int, observation: Observations
) -> tuple[float, int, int]:
    """Step a batch of one. Returns the reward and the two scores."""
    block = blocks[0]
    cockpit, own, rival = block.cockpits[OWN], block.cars[OWN], block.cars[RIVAL]
    cockpit.action[0] = action
    drive(block.cockpits[RIVAL], block.lanes, rivals)
    advance(block, tracks)
    for entry in range(ENTRIES):
        observation[entry] = cockpit.observation[entry, 0]
    return reward_of(block, own, rival, 0), own.score[0], rival.score[0]


@routine
def _report(
    block: Block, car: int, observations: Observations, rewards: Rewards, scores: Integers
) -> None:
    own, other, seen = block.cars[car], block.cars[1 - car], block.cockpits[car].observation
    tiled = block.lanes - block.lanes % TILE
    for entry in range(0, ENTRIES, TILE):  # ENTRIES is a multiple of TILE
        for lane in range(0, tiled, TILE):
            transpose_tile(seen, observations, entry, lane)
    for lane in range(tiled, block.lanes):
        for entry in range(ENTRIES):
            observations[lane, entry] = seen[entry, lane]
    for lane in range(block.lanes):
        rewards[lane] = reward_of(block, own, other, lane)
        scores[lane] = own.score[lane]


@kernel
def report(
    blocks: Blocks, car: int, observations: Observations, rewards: Rewards, scores: Integers
) -> None:
    """Read out one car of each race."""
    for index in range(len(blocks)):
        first = index * LANES
        _report(blocks[index], car, observations[first:], rewards[first:], scores[first:])


@kernel
def step_all(
    blocks: Blocks,
    rivals: DriverTable,
    tracks: Tracks,
    actions: Integers,
    observations: Observations,
    rewards: Rewards,
    scores: Integers,
    rival_scores: Integers,
) -> bool:
    """Step every race, or none and return False if an action is out of range."""
    wrong = False
    for race in range(len(actions)):
        wrong |= bool(np.uint64(actions[race]) >= np.uint64(ACTIONS))
    if wrong:
        return False
    for index in range(len(blocks)):
        block, first = blocks[index], index * LANES
        chosen, scored = actions[first:], rival_scores[first:]
        for lane in range(block.lanes):
            block.cockpits[OWN].action[lane] = chosen[lane]
        if block.any_duel:
            drive(block.cockpits[RIVAL], block.lanes, rivals)
        advance(block, tracks)
        _report(block, OWN, observations[first:], rewards[first:], scores[first:])
        for lane in range(block.lanes):
            scored[lane] = block.cars[RIVAL].score[lane]
    return True


@kernel
def run(
    blocks: Blocks,
    drivers: DriverTable,
    rivals: DriverTable,
    tracks: Tracks,
    tallies: NDArray[np.int32],
    steps: int,
) -> None:
    """Let the drivers race. A block does all its steps at once, while it is in the cache."""
    for index in range(len(blocks)):
        block = blocks[index]
        for _ in range(steps):
            drive(block.cockpits[OWN], block.lanes, drivers)
            if block.any_duel:
                drive(block.cockpits[RIVAL], block.lanes, rivals)
            advance(block, tracks)
            if tallies.shape[1]:
                observe_conduct(block, tallies[index])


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
        drive(blocks[index].cockpits[OWN], blocks[index].lanes, drivers)
