"""Elementary functions from basic IEEE operations.

Unlike the C library's, these vectorise, and give the same bits on every machine.
"""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from carrace_gym.jit.compile import inline
from carrace_gym.jit.intrinsics import fma, polynomial

single = cast(Callable[[float], float], np.float32)

_HALF_PI = math.pi / 2
_HALF_PI_REMAINDER = 6.123233995736766e-17  # what float64 loses of pi / 2
_TURN = 2 * math.pi
_LOG_TWO = 0.6931471805599453
_MANTISSA_BITS = 52
_ROUNDER = 1.5 * 2**_MANTISSA_BITS  # a number added to this is rounded into its lowest bits

# Series in x * x, highest power first. The Taylor series are exact to float64 up to pi / 4.
_SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(7, 0, -1))
_COSINE = tuple((-1) ** n / math.factorial(2 * n) for n in range(8, -1, -1))
_ATANH = tuple(1 / (2 * n + 1) for n in range(7, -1, -1))
_EXP = tuple(1 / math.factorial(n) for n in range(8, -1, -1))
_SINGLE_EXP = _EXP[2:]
# Minimax fits, exact to float32: atan(x) / x on [0, 1], and tanh(x) / x on [0, 9].
_ATAN = (
    *(0.00297456739, -0.0165810981, 0.0435534107, -0.0758056827),
    *(0.106789362, -0.142142083, 0.199941371, -0.33333167, 1.0),
)
_TANH_ABOVE = (1.3419825e-08, 2.06612657e-05, 0.00349899631, 0.133839805, 1.0)
_TANH_BELOW = (7.80473091e-07, 0.000329103872, 0.0258902073, 0.46717302, 1.0)
_TANH_SATURATION = single(9)

TINY = single(1e-18)  # added to a divisor, it makes 0 / 0 come out as 0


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
    return fma(turns, -_TURN, angle)


@inline
def _negate_if_second_bit(value: float, bits: Any) -> float:
    return float(np.int64(np.float64(value).view(np.int64) ^ ((bits >> 1) << 63)).view(np.float64))


@inline
def cos_sin(angle: float) -> tuple[float, float]:
    shifted = fma(angle, 1 / _HALF_PI, _ROUNDER)
    quarters = shifted - _ROUNDER
    quadrant = np.float64(shifted).view(np.int64)
    rest = fma(quarters, -_HALF_PI_REMAINDER, fma(quarters, -_HALF_PI, angle))
    square = rest * rest
    sine = fma(rest * square, polynomial(square, _SINE), rest)
    cosine = polynomial(square, _COSINE)
    cosine, sine = (sine if quadrant & 1 else cosine), (cosine if quadrant & 1 else sine)
    return _negate_if_second_bit(cosine, quadrant + 1), _negate_if_second_bit(sine, quadrant)


@inline
def half_angle_tangent(across: float, up: float, size: float) -> float:
    """The tangent of half a float32 vector's angle, once it is mirrored to point forward."""
    return up / (size + abs(across) + TINY)


@inline
def half_turns_from(tangent: float, across: float) -> float:
    """The direction, divided by pi, of the vector that gave this `half_angle_tangent`."""
    angle = tangent * single(2 / math.pi) * polynomial(tangent * tangent, _ATAN)
    return (single(1) if tangent > 0 else single(-1)) - angle if across < 0 else angle


@inline
def half_turns(across: float, up: float) -> float:
    """The direction of a float32 vector, divided by pi. The zero vector gives 0."""
    return half_turns_from(half_angle_tangent(across, up, length(across, up)), across)


@inline
def tanh(x: float) -> float:
    """The hyperbolic tangent of a float32."""
    x = clamp(x, _TANH_SATURATION)
    return x * polynomial(x * x, _TANH_ABOVE) / polynomial(x * x, _TANH_BELOW)


@inline
def log(x: float) -> float:
    """The logarithm of a positive normal float64, to about 1e-13."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - np.float64(math.sqrt(0.5)).view(np.int64)) >> _MANTISSA_BITS
    mantissa = np.int64(bits - (exponent << _MANTISSA_BITS)).view(np.float64)
    ratio = (mantissa - 1) / (mantissa + 1)
    return float(exponent * _LOG_TWO + 2 * ratio * polynomial(ratio * ratio, _ATANH))


@inline
def exp(x: float) -> float:
    """The exponential of a float64, to about 1e-9. Beyond +-700 it stays level."""
    x = clamp(float(x), 700.0)
    shifted = fma(x, 1 / _LOG_TWO, _ROUNDER)
    doublings = np.float64(shifted).view(np.int64) << _MANTISSA_BITS
    rest = polynomial(fma(shifted - _ROUNDER, -_LOG_TWO, x), _EXP)
    return float(np.int64(np.float64(rest).view(np.int64) + doublings).view(np.float64))


@inline
def single_exp(x: float) -> float:
    """The exponential of a float32, as a float32. Beyond +-80 it stays level."""
    x = clamp(x, single(80))
    doublings: float = np.rint(x * single(1 / _LOG_TWO))
    rest = polynomial(fma(doublings, single(-_LOG_TWO), x), _SINGLE_EXP)
    scale: Any = np.int32((np.int32(doublings) + np.int32(127)) << np.int32(23)).view(np.float32)
    return single(rest * scale)
