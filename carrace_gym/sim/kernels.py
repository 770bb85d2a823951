"""The entry points from Python. `RaceBatch` checks what they are given."""

from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from carrace_gym.jit.compile import kernel, routine, variant
from carrace_gym.jit.intrinsics import TILE, transpose_tile
from carrace_gym.sim.actions import ACTIONS
from carrace_gym.sim.arrays import Integers, Numbers, Observations, Scores
from carrace_gym.sim.behaviour import count_step
from carrace_gym.sim.race import drive, reward_of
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
    blocks: Blocks, car: int, observations: Observations, rewards: Numbers, scores: Scores
) -> None:
    """Read out one car of each race."""
    for index in range(len(blocks)):
        first = index * LANES
        _report(blocks[index], car, observations[first:], rewards[first:], scores[first:])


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
def decide(blocks: Blocks, car: int, drivers: DriverTable) -> None:
    """Let one car's compiled drivers choose, without a step."""
    for index in range(len(blocks)):
        drive(blocks[index].buffers[car], blocks[index].lanes, drivers)


class Kernels(NamedTuple):
    """The kernels that each ground compiles for itself, so that neither pays for the other."""

    start: Callable[..., None]
    step_one: Callable[..., tuple[float, Any, Any]]
    step_all: Callable[..., bool]
    run: Callable[..., None]
    count_behaviour: Callable[..., None]


def kernels_of(name: str, rules: ModuleType) -> Kernels:
    """`rules` has `start_race`, `observe`, `step` and `count_behaviour`, each for one block."""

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
    ) -> tuple[float, Any, Any]:
        """Step a batch of one. Returns the reward and the two scores."""
        block = blocks[0]
        buffers, own, opponent = block.buffers[OWN], block.cars[OWN], block.cars[OPPONENT]
        buffers.action[0] = action
        drive(block.buffers[OPPONENT], block.lanes, opponents)
        rules.step(block, geometry, extras)
        for entry in range(len(buffers.observation)):
            obs[entry] = buffers.observation[entry, 0]
        return reward_of(block, own, opponent, 0), own.score[0], opponent.score[0]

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
            rules.step(block, geometry, extras)
            _report(block, OWN, observations[first:], rewards[first:], scores[first:])
            for lane in range(block.lanes):
                scored[lane] = block.cars[OPPONENT].score[lane]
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
                drive(block.buffers[OWN], block.lanes, drivers)
                if block.any_duel:
                    drive(block.buffers[OPPONENT], block.lanes, opponents)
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
