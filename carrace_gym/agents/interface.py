"""What an agent is: anything with Stable-Baselines3's `predict`."""

import os
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np

from carrace_gym.sim.actions import checked_action
from carrace_gym.sim.circuits.readings import CircuitReadings
from carrace_gym.sim.observation import ENTRIES
from carrace_gym.sim.readings import Readings


@runtime_checkable
class Agent(Protocol):
    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
    ) -> tuple[Any, Any]:
        """Actions for one observation or a batch, and the memory to pass in next time."""


AgentLike: TypeAlias = str | os.PathLike[str] | Agent | Callable[[Any], int]


class FunctionAgent:
    """An agent made of a function from one car's `Readings` or `CircuitReadings` to an action."""

    def __init__(self, driver: Callable[[Any], int]) -> None:
        self.driver = driver

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
    ) -> tuple[Any, Any]:
        rows = np.atleast_2d(observation)
        view = Readings if rows.shape[-1] == ENTRIES else CircuitReadings
        actions = np.array([checked_action(self.driver(view(row))) for row in rows], np.int64)
        return actions.reshape(np.shape(observation)[:-1]), None
