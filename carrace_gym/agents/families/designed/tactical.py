"""The behaviour-based controller, taken further as the thesis proposes in section 4.3.4.

It has a speed curve and a steering rule of its own for each of four modes: to the current
waypoint or to the next, nose first or tail first. Each choice is a weighted sum of readings.
"""

from dataclasses import dataclass

from carrace_gym.agents.families.designed.behavior import closing_speeds, pursuit
from carrace_gym.agents.family import Family
from carrace_gym.jit.compile import inline
from carrace_gym.jit.intrinsics import Floats, skip_floats
from carrace_gym.jit.maths import TINY, length, single, tanh
from carrace_gym.sim.observation.field import COS, DISTANCE, NEXT, OTHER, SIN, WAYPOINT, Obs
from carrace_gym.sim.state.arrays import Observations, SensorRows
from carrace_gym.sim.state.blocks import Buffers

# How many genes each choice has. The genome is the first, the second twice, and the last two for
# each mode.
YIELDING_GENES, _REVERSING, _SPEED, _STEERING = 10, 7, 9, 6
_MODES_START = YIELDING_GENES + 2 * _REVERSING
_NEAR = 0.2  # in the observation's unit; closeness is a half at this distance
_GENE_SCALE = 0.3


@inline
def _weighted(genes: Floats, terms: tuple[float, ...]) -> float:
    total = 0.0
    for index, term in enumerate(terms):
        total += genes[index] * term
    return _GENE_SCALE * total


@inline
def _point(obs: Observations, point: int) -> tuple[float, float, float, float]:
    """A point's distance, closeness, cosine and sine."""
    distance = 1.0 * obs[point + DISTANCE]
    cos, sin = 1.0 * obs[point + COS], 1.0 * obs[point + SIN]
    return distance, _NEAR / (_NEAR + distance), cos, sin


@inline
def yields(rows: SensorRows, lane: int, genes: Floats) -> bool:
    """Whether to leave the current waypoint to the other car."""
    obs = rows[:, lane]
    if not obs[Obs.OTHER_PRESENT]:
        return False
    gap, _, cos, sin = _point(obs, WAYPOINT)
    apart, _, other_cos, other_sin = _point(obs, OTHER)
    other_gap = 1.0 * obs[Obs.OTHER_TO_WAYPOINT]
    ahead, left = gap * cos - apart * other_cos, gap * sin - apart * other_sin
    nose = obs[Obs.OTHER_HEADING_COS] * ahead + obs[Obs.OTHER_HEADING_SIN] * left
    closing, other_closing = closing_speeds(obs)
    terms = (
        1.0,
        gap,
        other_gap,
        1.0 * closing,
        1.0 * other_closing,
        cos,
        abs(sin),
        nose / (other_gap + TINY),
        1.0 * obs[Obs.NEXT_DISTANCE],
        other_closing * other_gap,
    )
    return bool(gap - other_gap + _weighted(genes, terms) > 0)


@dataclass(frozen=True)
class Tactical(Family):
    """84 genes. The zero genome is a plain driver, which each gene then adjusts."""

    name = "tactical"
    genes = _MODES_START + 4 * (_SPEED + _STEERING)

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        for lane in range(start, stop):
            obs = buffers.observation[:, lane]
            waits = yields(buffers.observation, lane, parameters)
            speed, spin = 1.0 * obs[Obs.SPEED], 1.0 * obs[Obs.SPIN]
            gap, near, cos, sin = _point(obs, NEXT if waits else WAYPOINT)
            far_gap, _, far_cos, far_sin = _point(obs, WAYPOINT if waits else NEXT)
            _, other_near, _, other_sin = _point(obs, OTHER)
            # The bend from the way to the goal onto the way from there to the other waypoint.
            ahead, left = far_gap * far_cos - gap * cos, far_gap * far_sin - gap * sin
            leg = length(ahead, left) + TINY
            onward, bend = (ahead * cos + left * sin) / leg, (left * cos - ahead * sin) / leg

            genes = skip_floats(parameters, YIELDING_GENES + waits * _REVERSING)
            terms = (1.0, speed, gap, near, onward, near * speed, abs(sin) * speed)
            reverses = _weighted(genes, terms) > cos + 0.3
            way = -1.0 if reverses else 1.0

            mode = 2 * waits + reverses
            genes = skip_floats(parameters, _MODES_START + mode * (_SPEED + _STEERING))
            curve = tanh(single(3 * gap))
            speed_terms = (
                1.0,
                1.0 * curve,
                gap,
                near,
                abs(sin),
                near * abs(sin),
                onward,
                near * onward,
                1.0 * obs[Obs.OTHER_PRESENT],
            )
            wanted = way * (0.8 * curve + _weighted(genes, speed_terms))

            steering_terms = (
                spin,
                bend,
                near * bend,
                near * far_sin,
                speed * bend,
                other_near * other_sin,
            )
            left = sin + _weighted(skip_floats(genes, _SPEED), steering_terms)
            buffers.action[lane] = pursuit(speed, wanted, left)
