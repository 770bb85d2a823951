"""Making the kind of batch that a game needs."""

from carrace_gym.sim.batch import RaceBatch
from carrace_gym.sim.circuits.ground import CircuitBatch
from carrace_gym.sim.field.ground import FieldBatch
from carrace_gym.sim.ground import Game


def new_batch(count: int, game: Game, count_behaviour: bool = False) -> RaceBatch:
    return (CircuitBatch if game.circuits else FieldBatch)(count, game, count_behaviour)
