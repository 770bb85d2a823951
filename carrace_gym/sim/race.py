"""The parts of a race's start and step that are the same on any ground, for one block."""

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.intrinsics import call_driver
from carrace_gym.sim.human_limits import limited
from carrace_gym.sim.state import KEY_STATE, MEMORY, OUTSIDE, Block, Buffers, Car, DriverTable
from carrace_gym.sim.streams import Topic, open_stream


@inline
def cars_in(block: Block) -> int:
    return 2 if block.any_duel else 1


@routine
def start_drivers(block: Block, lane: int) -> None:
    """Clear a lane's clock, scores and memories, and open its drivers' streams."""
    block.steps[lane] = block.collided[lane] = 0
    for index in range(2):
        car, buffers, seat = block.cars[index], block.buffers[index], index ^ block.seat[lane]
        car.score[lane] = car.scored[lane] = 0
        buffers.stream[lane] = open_stream(block.seed[lane], Topic.DRIVER.value + seat)
        for slot in range(MEMORY):
            buffers.memory[lane, slot] = 0
        for slot in range(KEY_STATE):
            block.key_state[index, lane, slot] = 0
        block.noise[index].stream[lane] = open_stream(block.seed[lane], Topic.NOISE.value + seat)


@routine
def drive(buffers: Buffers, lanes: int, drivers: DriverTable) -> None:
    """Let compiled drivers choose their actions: one call for each run of lanes that share one."""
    start = 0
    while start < lanes:
        driver, stop = buffers.driver[start], start + 1
        while stop < lanes and buffers.driver[stop] == driver:
            stop += 1
        if driver != OUTSIDE and drivers[driver].code:
            call_driver(drivers[driver].code, buffers, start, stop, drivers[driver].parameters)
        start = stop


@routine
def limit_actions(block: Block) -> None:
    delay, hold = int(block.setup.reaction_delay), int(block.setup.key_hold)
    for index in range(block.setup.limited_cars):
        actions = block.buffers[index].action
        for lane in range(block.lanes):
            actions[lane] = limited(
                block.key_state[index, lane], int(actions[lane]), delay, hold, hold
            )


@inline
def reward_of(block: Block, car: Car, other: Car, lane: int) -> float:
    setup = block.setup
    points = car.scored[lane] + setup.reward_per_opponent_point * other.scored[lane]
    return float(points + setup.reward_per_shaping * car.shaping[lane])
