"""What an agent is: anything with Stable-Baselines3's `predict`."""

import os
from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from carrace_gym.sim.car.actions import ACTIONS

# Keys, or the sticks on a last axis.
ActionArray: TypeAlias = NDArray[np.integer[Any] | np.floating[Any]]

_MOST_CALLS_WITHOUT_STATE = 100


@runtime_checkable
class Agent(Protocol):
    """Anything that chooses actions with Stable-Baselines3's `predict`."""

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
    ) -> tuple[Any, Any]:
        """Choose actions.

        Args:
            observation: Shape (entries,), or (n, entries) for a batch.
            state: What the last call returned, or None at the start.
            episode_start: For each observation, whether it begins a race.
            deterministic: False lets a policy sample its action.

        Returns:
            Actions from 0 to 8, of shape () or (n,), or continuous ones of shape (2,) or (n, 2);
            and the state to pass in next time.
        """


AgentLike: TypeAlias = str | os.PathLike[str] | Agent | Callable[..., Any]


class StateWatch:
    """Catches a loop that drops the `state` of an agent which cannot drive without it."""

    def __init__(self) -> None:
        self._calls_without_state = 0

    def notice(self, state: object, episode_start: object, remembers: bool) -> None:
        """Takes the arguments of each call of `predict`, and whether the agent kept anything."""
        dropped = remembers and state is None and episode_start is None
        self._calls_without_state = self._calls_without_state + 1 if dropped else 0
        if self._calls_without_state >= _MOST_CALLS_WITHOUT_STATE:
            self._calls_without_state = 0
            raise ValueError(
                "This agent remembers from step to step, and its state is not being passed back. "
                "Begin each race with state = None, and call: action, state = "
                "agent.predict(obs, state). If each call is a new race, pass episode_start=True."
            )


def explored(
    actions: ActionArray, exploration: Mapping[str, Any], random: np.random.Generator
) -> ActionArray:
    """A batch of a model's best actions, as its algorithm varies them when it explores."""
    if "epsilon" in exploration:
        is_random = random.random(len(actions)) < exploration["epsilon"]
        return np.where(is_random, random.integers(ACTIONS, size=len(actions)), actions)
    if "deviations" in exploration:
        return random.normal(actions, exploration["deviations"]).clip(-1, 1).astype(np.float32)
    raise ValueError(
        "This agent lacks the part of its network that says how widely to sample. For "
        "deterministic=False, use the Stable-Baselines3 model itself."
    )
