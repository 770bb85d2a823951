"""The hyperbolic tangent controller of the thesis's section 6.2, with a person's failings."""

import dataclasses
import math

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.families.designed.behavior import diagonals, tanh_curve
from carrace_gym.agents.family import Family, Genome
from carrace_gym.jit.intrinsics import Floats, skip_floats, stack_record
from carrace_gym.sim.car.actions import BACKWARD, COAST, FORWARD, LEFT, RIGHT, STRAIGHT, action_of
from carrace_gym.sim.car.human_limits import LONGEST_HOLD, limited
from carrace_gym.sim.field.noise import Noise, add_noise
from carrace_gym.sim.observation.field import SPEED_UNIT, WAYPOINT, Obs
from carrace_gym.sim.observation.layouts import FIELD_LAYOUT
from carrace_gym.sim.state.blocks import LONGEST_DELAY, NOISE, NOISE_FIELDS, NOISE_VECTOR, Buffers
from carrace_gym.validation.checks import whole_number

# `drive` is given a, b, c, d and n_d; e, f, g, h and n_s; and then the rest of these.
_SPEED_CURVE, _SPEED_MARGIN, _SPIN_CURVE, _SPIN_MARGIN, _CONTROL_GENES = 0, 4, 5, 9, 10
_NOISY, _LIMITED, _DELAY, _PEDAL_HOLD, _WHEEL_HOLD, _BLIND_SPOT, _NOISE = range(10, 17)

_CONTROL_SCALES = (4, 4, 1, 4, 1, 0.3, 2, 0.5, 0.1, 1)
_NOISE_SCALES = (0.1, 0.1, 0.1, 0.1, 0.2, 0.2, 0.005, 0.005)
_LIMIT_SCALES = (1, 2, 2, 0.05)
_READINGS = (Obs.SPEED.value, Obs.SPIN.value, WAYPOINT, Obs.WAYPOINT_ANGLE.value)

_scratch_buffers, _scratch_noise = stack_record(FIELD_LAYOUT.buffers), stack_record(NOISE)


@dataclasses.dataclass(frozen=True)
class Tanh(Family):
    """10 genes for equations 6.1 to 6.4. It looks only at the current waypoint.

    `noise` adds the 8 genes of its own `Noise`, whose parts can be switched off. `limits` adds 4:
    its reaction delay beyond `least_delay`, how long it holds the pedals and the wheel, and the
    error in its spin that is too small for it to notice.
    """

    name = "tanh"
    noise: bool = True
    noise_mean: bool = True
    noise_deviation: bool = True
    noise_growth: bool = True
    limits: bool = False
    least_delay: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("least_delay", self.least_delay, 0, LONGEST_DELAY if self.limits else 0)

    @property
    def genes(self) -> int:
        return len(self.gene_scales())

    def gene_scales(self) -> NDArray[np.float64]:
        noise = _NOISE_SCALES if self.noise else ()
        limits = _LIMIT_SCALES if self.limits else ()
        return np.array([*_CONTROL_SCALES, *noise, *limits])

    def noise_of(self, genome: Genome) -> Noise:
        if not self.noise:
            return Noise()
        vector = genome[_CONTROL_GENES : _CONTROL_GENES + NOISE_VECTOR].reshape(-1, 2)
        kept = vector * [self.noise_mean, self.noise_deviation]
        grows = self.noise_growth
        return Noise.from_vector(kept.ravel(), grows_with_distance=grows, grows_with_speed=grows)

    def limits_of(self, genome: Genome) -> tuple[int, int, int]:
        """The reaction delay, and the hold of the pedals and of the wheel, in steps."""
        delay, pedals, wheel = (
            np.abs(genome[-4:-1]).astype(int).tolist() if self.limits else (0, 0, 0)
        )
        delay = min(self.least_delay + delay, LONGEST_DELAY)
        return delay, min(1 + pedals, LONGEST_HOLD), min(1 + wheel, LONGEST_HOLD)

    def parameters(self, genome: Genome, deterministic: bool) -> NDArray[np.float32]:
        noise = list(vars(self.noise_of(genome)).values())
        blind_spot = abs(genome[-1]) if self.limits else 0
        rest = [self.noise, self.limits, *self.limits_of(genome), blind_spot, *noise]
        return np.concatenate([genome[:_CONTROL_GENES], rest], dtype=np.float32)

    def has_state(self, deterministic: bool) -> bool:
        return self.noise or self.limits

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        obs = _scratch_buffers().observation
        for lane in range(start, stop):
            for entry in _READINGS:
                obs[entry, lane] = buffers.observation[entry, lane]
            obs[Obs.OTHER_PRESENT, lane] = 0
        if parameters[_NOISY]:
            noise = _scratch_noise().fields
            for field in range(NOISE_FIELDS):
                for lane in range(start, stop):
                    noise[field, lane] = parameters[_NOISE + field]
            add_noise(obs, start, stop, buffers.stream, noise)
        for lane in range(start, stop):
            # Equation 6.2 is printed with its comparisons reversed.
            speed = obs[Obs.SPEED, lane] * SPEED_UNIT
            margin = parameters[_SPEED_MARGIN]
            curve = skip_floats(parameters, _SPEED_CURVE)
            wanted = tanh_curve(diagonals(obs[:, lane], WAYPOINT), curve)
            slow, fast = speed < (1 - margin) * wanted, speed > (1 + margin) * wanted
            drive = FORWARD if slow else BACKWARD if fast else COAST

            # Equation 6.4 holds as printed, since steering left lowers the spin.
            spin = obs[Obs.SPIN, lane]
            margin = parameters[_SPIN_MARGIN]
            angle = obs[Obs.WAYPOINT_ANGLE, lane] * np.float32(math.pi)
            wanted = tanh_curve(angle, skip_floats(parameters, _SPIN_CURVE))
            high, low = spin > (1 + margin) * wanted, spin < (1 - margin) * wanted
            if abs(spin - wanted) < parameters[_BLIND_SPOT]:
                high = low = False
            buffers.action[lane] = action_of(drive, LEFT if high else RIGHT if low else STRAIGHT)
        if parameters[_LIMITED]:
            delay = int(parameters[_DELAY])
            pedals, wheel = int(parameters[_PEDAL_HOLD]), int(parameters[_WHEEL_HOLD])
            for lane in range(start, stop):
                chosen = int(buffers.action[lane])
                buffers.action[lane] = limited(buffers.memory[lane], chosen, delay, pedals, wheel)
