"""Making the kind of batch that a game needs."""

from carrace_gym.sim.batch import RaceBatch
from carrace_gym.sim.circuits.batch import CircuitBatch
from carrace_gym.sim.field_batch import FieldBatch
from carrace_gym.sim.game import Game


def new_batch(count: int, game: Game, watch_conduct: bool = False) -> RaceBatch:
    return (CircuitBatch if game.circuits else FieldBatch)(count, game, watch_conduct)
