"""What an agent is: anything with Stable-Baselines3's `predict`."""

import os
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias, runtime_checkable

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

    def notice(self, state: Any, episode_start: Any, remembers: bool) -> None:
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
