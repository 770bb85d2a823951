"""Elementary functions from basic IEEE operations.

Unlike the C library's, these vectorise, and give the same bits on every machine.
"""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from carrace_gym.sim.intrinsics import fma
from carrace_gym.sim.jit import inline

single = cast(Callable[[float], float], np.float32)

_HALF_PI = math.pi / 2
_HALF_PI_REMAINDER = 6.123233995736766e-17  # what float64 loses of pi / 2
_TURN = 2 * math.pi
_LOG_TWO = 0.6931471805599453
_MANTISSA_BITS = 52

# Series in x * x, highest power first. The Taylor series are exact to float64 up to pi / 4.
_SINE = np.array([(-1) ** n / math.factorial(2 * n + 1) for n in range(7, 0, -1)])
_COSINE = np.array([(-1) ** n / math.factorial(2 * n) for n in range(8, -1, -1)])
_ATANH = np.array([1 / (2 * n + 1) for n in range(7, -1, -1)])
# Minimax fits, exact to float32: atan(x) / x on [0, 1], and tanh(x) / x on [0, 9].
_ATAN = np.array(
    [
        *(0.00297456739, -0.0165810981, 0.0435534107, -0.0758056827),
        *(0.106789362, -0.142142083, 0.199941371, -0.33333167, 1),
    ],
    np.float32,
)
_TANH_ABOVE = np.array([1.3419825e-08, 2.06612657e-05, 0.00349899631, 0.133839805, 1], np.float32)
_TANH_BELOW = np.array([7.80473091e-07, 0.000329103872, 0.0258902073, 0.46717302, 1], np.float32)
_TANH_SATURATION = single(9)


@inline
def _polynomial(x: float, coefficients: Any) -> float:
    total: float = coefficients[0]
    for index in range(1, len(coefficients)):
        total = fma(total, x, coefficients[index])
    return total


@inline
def at_most(value: float, limit: float) -> float:
    return value if value < limit else limit


@inline
def clamp(value: float, limit: float) -> float:
    """Bring a value into [-limit, limit]."""
    return at_most(value if value > -limit else -limit, limit)


@inline
def length(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


@inline
def wrap(angle: float) -> float:
    """Bring an angle into [-pi, pi]."""
    turns: float = np.rint(angle * (1 / _TURN))
    return angle - turns * _TURN


@inline
def cos_sin(angle: float) -> tuple[float, float]:
    quarters = np.rint(angle * (1 / _HALF_PI))
    rest = fma(quarters, -_HALF_PI_REMAINDER, fma(quarters, -_HALF_PI, angle))
    square = rest * rest
    sine = fma(rest * square, _polynomial(square, _SINE), rest)
    cosine = _polynomial(square, _COSINE)
    quadrant = np.int32(quarters)
    cosine, sine = (-sine if quadrant & 1 else cosine), (cosine if quadrant & 1 else sine)
    return (-cosine if quadrant & 2 else cosine), (-sine if quadrant & 2 else sine)


@inline
def half_turns(cosine: float, sine: float) -> float:
    """The direction of a float32 vector of any length, divided by pi. The zero vector gives 0."""
    across, up = abs(cosine), abs(sine)
    steep = up > across
    longer = up if steep else across
    slope = (across if steep else up) / longer if longer > 0 else single(0)
    angle = slope * _polynomial(slope * slope, _ATAN) * single(1 / math.pi)
    angle = single(0.5) - angle if steep else angle
    angle = single(1) - angle if cosine < 0 else angle
    return angle if sine > 0 else single(0) - angle


@inline
def tanh(x: float) -> float:
    """Of a float32."""
    x = clamp(x, _TANH_SATURATION)
    return x * _polynomial(x * x, _TANH_ABOVE) / _polynomial(x * x, _TANH_BELOW)


@inline
def log(x: float) -> float:
    """Of a positive normal float64, to about 1e-13."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - np.float64(math.sqrt(0.5)).view(np.int64)) >> _MANTISSA_BITS
    mantissa = np.int64(bits - (exponent << _MANTISSA_BITS)).view(np.float64)
    ratio = (mantissa - 1) / (mantissa + 1)
    return float(exponent * _LOG_TWO + 2 * ratio * _polynomial(ratio * ratio, _ATANH))
