"""A network that races on circuits, and `follower` to put the car back on its way."""

from dataclasses import dataclass

from carrace_gym.agents.families.designed.follower import follow
from carrace_gym.agents.families.networks.mlp import Mlp
from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.functions import Frozen
from carrace_gym.jit.intrinsics import Floats
from carrace_gym.jit.views import view_of
from carrace_gym.sim.car.actions import FORWARD
from carrace_gym.sim.observation.field import DIAGONAL
from carrace_gym.sim.observation.layouts import ANY_CIRCUIT
from carrace_gym.sim.observation.readings import Readings, compiled_view, names_read_by
from carrace_gym.sim.state.blocks import Buffers

_STALLED, _SLOW, _ASKEW, _BLOCKED = 1.0, 2.7, 1.2, 45.0  # pixels a step, radians and pixels
_drive_network = routine(Mlp.drive)


def rescue(seen: Readings, action: int) -> int:
    is_getting_away = action // 3 == FORWARD and seen.walls[0] * DIAGONAL > _BLOCKED
    is_stalled = seen.speed < _STALLED and not is_getting_away
    is_askew = seen.speed < _SLOW and abs(seen.track_angle) > _ASKEW
    return follow(seen, 1.0) if is_stalled or is_askew else action


_view = compiled_view(names_read_by(Frozen(rescue)), ANY_CIRCUIT, has_info=False)
_read, _rescue = view_of(_view, len(ANY_CIRCUIT.entries)), Frozen(rescue).compilable(inline)


@routine
def rescued_action(buffers: Buffers, lane: int, action: int) -> int:
    return int(_rescue(_read(buffers.observation, lane, ()), action))


@dataclass(frozen=True)
class Rescued(Mlp):
    """An `mlp` that hands over to `follower` while the car is stalled, or slow and turned aside.

    A network that seldom crashes has had little practice at getting away again.
    """

    name = "rescued"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.layouts[0].rangefinders:
            raise ValueError("Only a network for circuits can be rescued.")

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        _drive_network(buffers, start, stop, parameters)
        for lane in range(start, stop):
            buffers.action[lane] = rescued_action(buffers, lane, buffers.action[lane])
