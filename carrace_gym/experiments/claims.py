"""Setting a published value beside ours. Each verdict follows from the values."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from carrace_gym.stats.estimates import Estimate

Fields = Mapping[str, Any]  # of an `Estimate`

# Published agents are single runs with no interval, so this much beyond our interval still agrees.
_ALLOWANCE = 0.05


@dataclass(frozen=True)
class Claim:
    source: str  # its table or section
    what: str
    published: str
    ours: str
    verdict: str


def finding(source: str, what: str, published: str, ours: str, holds: bool, reason: str) -> Claim:
    """`reason` is the likely one, should it not hold."""
    return Claim(source, what, published, ours, "Agrees" if holds else f"Differs: {reason}")


def near_value(source: str, what: str, published: float, ours: Fields, reason: str) -> Claim:
    near = abs(ours["mean"] - published) <= (ours["margin"] or 0) + _ALLOWANCE * abs(published)
    return finding(source, what, f"{published:.2f}", str(Estimate(**ours)), near, reason)


def apart(source: str, what: str, published: str, ours: str, reason: str) -> Claim:
    return Claim(source, what, published, ours, f"Cannot be compared: {reason}")


def sign(source: str, what: str, published: float, ours: Estimate, reason: str) -> Claim:
    """A claim that agrees if our whole interval has the published sign."""
    margin, cells = ours.margin or 0, (source, what, f"{published:+.2f}", str(ours))
    if abs(ours.mean) <= margin and abs(ours.mean - published) <= margin:
        return apart(*cells, "our runs vary too much")
    return finding(*cells, ours.mean * published > 0 and abs(ours.mean) > margin, reason)


def share(fraction: float, races: int) -> str:
    """A fraction of some races as a percentage, with its 95% interval."""
    return f"{100 * fraction:.1f} ± {196 * math.sqrt(fraction * (1 - fraction) / races):.1f}%"
