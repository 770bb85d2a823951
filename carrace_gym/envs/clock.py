"""The `TimeLimit` that `gym.make` puts around an env, which is the race's only clock."""

import inspect
from dataclasses import dataclass
from typing import Any

from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit


@dataclass(frozen=True)
class Clock:
    """Frames show its limit, the dense reward settles at it, and `restore` rewinds it."""

    wrapper: Any

    @property
    def limit(self) -> int:
        return int(self.wrapper._max_episode_steps)

    def set(self, steps: int) -> None:
        self.wrapper._elapsed_steps = steps


def own_clock(env: object) -> Clock | None:
    """The env's own clock, if `reset` is being called through it.

    `gym.make` keeps `max_episode_steps` from the env, and `gym.make_vec` refuses an id that
    registers a wrapper to pass it on. That leaves the call stack. A `TimeLimit` with any other
    wrapper below it is the user's, and may count other steps than the race's.
    """
    frame = inspect.currentframe()
    while frame is not None and frame.f_code is not TimeLimit.reset.__code__:
        frame = frame.f_back
    if frame is None:
        return None
    wrapper = frame.f_locals["self"]
    below = wrapper.env
    while isinstance(below, OrderEnforcing | PassiveEnvChecker):
        below = below.env
    return Clock(wrapper) if below is env else None
