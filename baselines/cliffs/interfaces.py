"""Each kind of env behind the same few calls, so that a case is written once for all of them."""

import itertools
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import gymnasium as gym

import carrace_gym
from carrace_gym.experiments.timing.workloads import random_actions
from carrace_gym.sim.presets import DEFAULT_ENV

_ACTION_ROWS = 64
_STEPS = 4  # in one call of `steps`


class Interface(ABC):
    """An env whose races have begun. Its size counts envs, or PettingZoo's cars."""

    label: ClassVar[str]
    sizes: ClassVar[tuple[int, ...]]
    lacks: ClassVar[frozenset[str]] = frozenset()  # arguments and calls that it does not take

    env: Any
    own: Any  # what has `snapshot` and the setters

    def __init__(self, size: int, **options: Any) -> None:
        self.size = size
        self._actions = itertools.cycle(self._make(options))
        self.reset(seed=0)

    @abstractmethod
    def _make(self, options: dict[str, Any]) -> list[Any]:
        """Make the env, and give the actions for some steps."""

    def _step(self, action: Any) -> None:
        self.env.step(action)

    def steps(self) -> int:
        for action in itertools.islice(self._actions, _STEPS):
            self._step(action)
        return _STEPS * self.size

    def reset(self, **arguments: Any) -> None:
        self.env.reset(**arguments)

    def set_attr(self, name: str, value: Any) -> None:
        setattr(self.own, name, value)


class Single(Interface):
    label, sizes = "gym.make", (1,)
    lacks = frozenset({"autoreset_mode", "reset with a mask"})

    def _make(self, options: dict[str, Any]) -> list[Any]:
        self.env = gym.make(DEFAULT_ENV, **options)
        self.own = self.env.unwrapped
        actions = random_actions(self.env.action_space, (_ACTION_ROWS,))
        return actions.tolist() if actions.ndim == 1 else list(actions)

    def _step(self, action: Any) -> None:
        _, _, terminated, truncated, _ = self.env.step(action)
        if terminated or truncated:
            self.env.reset()


class Vector(Interface):
    label, sizes = "vector, {} envs", (8, 1024)

    def _make(self, options: dict[str, Any]) -> list[Any]:
        self.env = self.own = gym.make_vec(DEFAULT_ENV, self.size, threads=1, **options)
        return list(random_actions(self.env.single_action_space, (_ACTION_ROWS, self.size)))


class Sb3(Interface):
    label, sizes = "SB3, {} envs", (8, 256)
    lacks = frozenset({"autoreset_mode", "reset with a mask", "snapshot", "restore"})

    def _make(self, options: dict[str, Any]) -> list[Any]:
        self.env = carrace_gym.make_sb3_vec_env(DEFAULT_ENV, self.size, threads=1, **options)
        self.own = self.env.native
        return list(random_actions(self.env.action_space, (_ACTION_ROWS, self.size)))

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if seed is not None:
            self.env.seed(seed)
        if options:
            self.env.set_options(options)
        self.env.reset()

    def set_attr(self, name: str, value: Any) -> None:
        self.env.set_attr(name, value)


class PettingZoo(Interface):
    label, sizes = "PettingZoo, {} cars", (2, 8)
    lacks = frozenset(
        {"autoreset_mode", "reset with a mask", "opponent", "set_opponent", "seat", "num_cars"}
    )

    def _make(self, options: dict[str, Any]) -> list[Any]:
        self.env = self.own = carrace_gym.parallel_env(num_cars=self.size, **options)
        rows = random_actions(self.env.action_space("car_0"), (_ACTION_ROWS, self.size))
        rows = rows.tolist() if rows.ndim == 2 else rows
        return [dict(zip(self.env.possible_agents, row, strict=True)) for row in rows]

    def _step(self, action: Any) -> None:
        self.env.step(action)
        if not self.env.agents:
            self.env.reset()


class AllCars(Interface):
    label, sizes = "parallel_vec_env, {} races", (256,)
    lacks = frozenset({"opponent", "set_opponent", "seat"})

    def _make(self, options: dict[str, Any]) -> list[Any]:
        self.env = self.own = carrace_gym.parallel_vec_env(self.size, threads=1, **options)
        shape = _ACTION_ROWS, self.size, self.env.config.num_cars
        return list(random_actions(self.env.car_action_space, shape))


INTERFACES = [
    (kind, size) for kind in (Single, Vector, Sb3, PettingZoo, AllCars) for size in kind.sizes
]
