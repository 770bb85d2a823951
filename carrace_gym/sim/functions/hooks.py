"""A batch's reward, ending and added entries, as callbacks that its kernels call."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from carrace_gym.jit.functions import is_ours
from carrace_gym.sim.engine import kernels
from carrace_gym.sim.functions.behaviour import found
from carrace_gym.sim.functions.callbacks import callback_for
from carrace_gym.sim.functions.compiling import compiled_function, frozen_now, plain_trial
from carrace_gym.sim.functions.records import ENTRIES, REWARD, ROLES, CarFunction
from carrace_gym.sim.functions.trials import Form, terms_of
from carrace_gym.sim.observation.layouts import ADDED_LIMIT, Layout
from carrace_gym.sim.observation.readings import plainest_layout
from carrace_gym.sim.state.arrays import Observations
from carrace_gym.sim.state.blocks import LANES, Blocks, Records

if TYPE_CHECKING:
    from carrace_gym.sim.functions.plain import Memories, PlainCalls
    from carrace_gym.sim.ground import Ground


class Place(NamedTuple):
    """What a hook needs to know of its batch."""

    ground: "Ground"
    block_type: np.dtype[np.void]
    count: int  # type: ignore[assignment]
    learners: int
    kind: type  # its class


class Hook:
    """One function, with what it keeps for each of the learners' cars between steps."""

    def __init__(self, role: str, function: CarFunction, layout: Layout, batch: Place) -> None:
        self.role = role
        self.function = function
        self.layout = layout
        self.in_python = not function.is_compiled
        self._batch = batch
        self._form = Form.of(role, layout)
        if role != ENTRIES and not self.in_python and is_ours(function.code):  # it compiles once
            self._form = Form(plainest_layout(frozen_now(function.code), layout.base), 2)
        if role == REWARD and (terms := terms_of(function, layout)):
            self._form = Form(layout.base, 2, count=len(terms), terms=terms)
        self.terms = self._form.terms
        self.plain: PlainCalls | None = None
        if self.in_python:
            from carrace_gym.sim.functions import plain  # most races have none

            self.plain = plain.PlainCalls(role, function, self._form, batch.kind)
        self.kept: Any = None
        self.link()

    def link(self) -> None:
        """Compile it, for the outside values that it reads now."""
        batch, form, function = self._batch, self._form, self.function
        values = self._values_of(function)
        compiled = None if self.in_python else compiled_function(function, form, values)
        self._callback = callback_for(
            self.role, compiled, form, batch.ground.rules, batch.block_type
        )
        if self.kept is None or self.kept.dtype != self._callback.kept:
            self.kept = np.zeros((-(-batch.count // LANES), batch.learners), self._callback.kept)
        if self.plain:
            self._called = self.plain.link(self.kept)
        self.set_settings(function)
        self._frozen = compiled and compiled.frozen

    @property
    def is_outdated(self) -> bool:
        return frozen_now(self.function.code) != self._frozen

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_callback": None, "_frozen": None, "_called": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.link()

    def _values_of(self, function: CarFunction) -> list[Any]:
        return list(function.all_settings(self._form.views).values())

    def set_settings(self, function: CarFunction) -> None:
        values = self._values_of(function)
        for value, kind in zip(values, self._callback.kinds, strict=False):
            if kind(value) != value:
                raise ValueError(
                    f"{function.name} was compiled for a {kind.__name__}, not {value}."
                )
        self.function = function
        if self.plain:
            self.plain.set_settings(function)
        else:
            self.kept["settings"] = values

    @property
    def addresses(self) -> tuple[int, int]:
        """Of its code, and of what it keeps, which begins with its settings."""
        return self._callback.compiled.address, self.kept.ctypes.data

    def entries(self, blocks: Blocks, car: int) -> Observations:
        """The added entries of one car in each race."""
        rows = np.empty((self._batch.count, self.layout.added), np.float32)
        kernels.add_entries(blocks, car, *self.addresses, self.kept.strides[0], rows)
        if blocks["fault"].any():
            blocks["fault"] = 0
            raise self.fault()
        return rows

    def fault(self) -> ValueError:
        large = f"a number beyond +-{ADDED_LIMIT:,.0f}" if self.role == ENTRIES else "infinity"
        said = f"{self.role}={self.function.name} gave NaN, {large} or"
        are_finite = np.isfinite(self.kept["terms"]).all(axis=(0, 1, 3))
        wrong = [name for name, is_so in zip(self.terms, are_finite, strict=True) if not is_so]
        terms = f" Not finite among its terms: {', '.join(wrong)}." if wrong else ""
        if self.in_python:
            return ValueError(f"{said} None.{terms}")
        files = frozen_now(self.function.code).files
        line = plain_trial(self.function, self._form).first_error(files)
        return ValueError(
            f"{said} an error.{terms}{line or ' Without compiled(), an error shows its line.'}"
        )


def point_hook(slots: Records, code: int, kept: Records) -> None:
    """`slots` are one hook of each block, and `kept` has a row for each block."""
    slots["code"], slots["size"] = code, kept.itemsize
    slots["kept"] = kept.ctypes.data + kept.strides[0] * np.arange(len(slots))


class Hooks:
    """Those of a batch: its own by role, and the added entries of agents that have their own."""

    def __init__(self, batch: Place) -> None:
        self._batch = batch
        self.by_role: dict[str, Hook] = {}
        self._of_agents: dict[tuple[CarFunction, Layout], Hook] = {}

    def set(self, role: str, function: CarFunction | None, layout: Layout) -> None:
        """Then call `link`. The same function with other settings keeps its memory."""
        hook = self.by_role.get(role)
        if hook and function and hook.function.is_the_same_code(function):
            hook.set_settings(function)
        elif function:
            self.by_role[role] = Hook(role, function, layout, self._batch)

    def adding(self, observe: CarFunction, layout: Layout) -> Hook:
        """An agent's own function must still behave as it did when the agent was made."""
        if (observe, layout) not in self._of_agents:
            checked = found(observe, ENTRIES)
            self._of_agents[observe, layout] = Hook(ENTRIES, checked, layout, self._batch)
        return self._of_agents[observe, layout]

    @property
    def _all(self) -> dict[Any, Hook]:
        """By role, or by what an agent has asked for."""
        return {**self.by_role, **self._of_agents}

    @property
    def users_compiled(self) -> list[Hook]:
        """These hold the outside values that they read when they were last linked."""
        return [
            hook for hook in self._all.values() if hook.function.is_users and not hook.in_python
        ]

    def memories(self) -> "dict[Any, Memories]":
        """Copies of those of the plain functions."""
        hooks = self._all.items()
        return {key: hook.plain.copied(hook.plain.memories) for key, hook in hooks if hook.plain}

    def load(self, memories: "dict[Any, Memories]", copies: int) -> None:
        """With several `copies`, those of the first race go to as many races."""
        for key in memories:
            if key not in ROLES:
                self.adding(*key)
        for key, hook in self._all.items():
            if hook.plain:
                hook.plain.memories = hook.plain.copied(memories.get(key, {}), copies)

    def link(self, blocks: Blocks) -> None:
        """Tell the kernels where to find them."""
        for role, hook in self.by_role.items():
            slot = blocks["hooks"][:, ROLES.index(role)]
            point_hook(slot, hook.addresses[0], hook.kept)
            slot["calls_python"] = hook.in_python
        plain = {role for role, hook in self.by_role.items() if hook.in_python}
        self.in_python = bool(plain)
        self.judge_in_python = bool(plain - {ENTRIES})

    def fault(self, blocks: Blocks) -> ValueError:
        """The error of the function that the kernels have noted."""
        role = ROLES[blocks["fault"].max() - 1]
        blocks["fault"] = 0
        causes = (hook.fault() for hook in self._all.values() if hook.role == role)
        return ValueError(" Or: ".join(dict.fromkeys(map(str, causes))))
