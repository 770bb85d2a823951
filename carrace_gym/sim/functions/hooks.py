"""A batch's reward, ending and added entries: compiled, or called from Python after each step."""

import functools
import itertools
import reprlib
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.jit.functions import constants_of
from carrace_gym.sim.engine import kernels
from carrace_gym.sim.functions.callbacks import (
    ENDING,
    ENTRIES,
    REWARD,
    ROLES,
    callback_for,
    is_ours,
    with_kinds_of_settings,
)
from carrace_gym.sim.functions.records import CarFunction
from carrace_gym.sim.observation.layouts import ADDED_LIMIT, MOST_ADDED, Layout
from carrace_gym.sim.observation.readings import Readings, plainest_layout, sample_view
from carrace_gym.sim.state.arrays import Flags, Numbers
from carrace_gym.sim.state.blocks import LANES, Blocks

if TYPE_CHECKING:
    from carrace_gym.sim.ground import Ground


def entries_added_by(observe: CarFunction, layout: Layout) -> int:
    with np.errstate(all="ignore"):
        entries = observe(sample_view(layout.base, has_info=True))
    array = np.asarray(entries, object)
    if array.ndim > 1 or not 0 < array.size <= MOST_ADDED or entries is None:
        raise ValueError(
            f"observe={observe.name} must return a number, or a tuple of up to {MOST_ADDED}; not "
            f"{reprlib.repr(entries)}."
        )
    return array.size


class Hook:
    """One function, with what it keeps for each of `shape`, (blocks, cars), between steps."""

    def __init__(
        self,
        role: str,
        function: CarFunction,
        layout: Layout,
        ground: "Ground",
        block_type: np.dtype[np.void],
        shape: tuple[int, int],
    ) -> None:
        self.role, self.function, self.layout = role, function, layout
        self._ground, self._block_type = ground, block_type
        self.in_python = not function.is_compiled
        self.link()
        self.kept = np.zeros(shape, self._callback.kept)
        self._earlier: dict[int, list[Readings]] = {}  # by car, for a plain function
        self.set_settings(function)

    def link(self) -> None:
        """Compile it, for the values that it now reads from outside."""
        code = None if self.in_python else self.function.code
        self._constants = None if is_ours(code) else constants_of(code)
        self._frozen = self._constants and self._constants()
        is_shared = code and is_ours(code) and self.role != ENTRIES  # so it compiles only once
        layout = plainest_layout(code, self.layout) if is_shared else self.layout
        fixed = self.role, code, self._frozen, layout, self._ground.rules, self._block_type
        make, values = functools.partial(callback_for, *fixed), self._values_of(self.function)
        self._callback = with_kinds_of_settings(code, values, make) if code else make(())
        self._view = Readings.maker(self.layout.base, has_info=True)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_callback": None, "_constants": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.link()

    @property
    def needs_watching(self) -> bool:
        return self._constants is not None

    @property
    def is_stale(self) -> bool:
        return self._constants is not None and self._constants() != self._frozen

    def _values_of(self, function: CarFunction) -> list[Any]:
        return list(function.all_settings(1 if self.role == ENTRIES else 2).values())

    def set_settings(self, function: CarFunction) -> None:
        values = self._values_of(function)
        for value, kind in zip(values, self._callback.kinds, strict=False):
            if kind(value) != value:
                raise ValueError(
                    f"{function.name} was compiled for a {kind.__name__}, not {value}."
                )
        self.function = function
        if not self.in_python:
            self.kept["settings"] = values

    @property
    def addresses(self) -> tuple[int, int]:
        """Of its code, and of what it keeps, which begins with its settings."""
        return self._callback.compiled.address, self.kept.ctypes.data

    def views(self, car: int, count: int) -> list[Readings]:
        """What the callback last kept of a car in each race."""
        values = self.kept["values"][:, car].swapaxes(1, 2)[:, : min(count, LANES)]
        return list(map(self._view, values.copy().reshape(-1, values.shape[2])[:count]))

    def remember(self, count: int) -> None:
        """Follows each start of a race."""
        self._earlier = {car: self.views(car, count) for car in range(self.kept.shape[1])}

    def judged(self, car: int, moved: Flags) -> Numbers:
        """A plain reward or ending for the last step of each race, and 0 where none was made."""
        before, after = self._earlier[car], self.views(car, len(moved))
        self._earlier[car], call = after, self._call
        steps = zip(before, after, moved.tolist(), strict=True)
        results = [call(one, other) if has_moved else 0.0 for one, other, has_moved in steps]
        return self._checked(results, (len(moved),))

    def entries(self, blocks: Blocks, car: int, chosen: Flags) -> NDArray[Any]:
        """The added entries of one car in the chosen races."""
        added, size = self.layout.added, self.kept[0].nbytes
        rows = np.empty((len(chosen), added), np.float32)
        kernels.call_hook(blocks, car, *self.addresses, size, rows)
        if blocks["fault"].any():
            blocks["fault"] = 0
            raise self.fault()
        if not self.in_python:
            return rows[chosen]
        results = list(map(self._call, itertools.compress(self.views(0, len(chosen)), chosen)))
        return self._checked(results, (len(results), added)).clip(-ADDED_LIMIT, ADDED_LIMIT)

    @property
    def _call(self) -> Any:
        return functools.partial(self.function.code, **self.function.settings)

    def _checked(self, results: list[Any], shape: tuple[int, ...]) -> Numbers:
        try:
            array = np.array(results, np.float64).reshape(shape)
        except (TypeError, ValueError):
            wanted = f"{shape[1]} numbers" if shape[1:] > (1,) else "one number"
            raise ValueError(
                f"{self.role}={self.function.name} must always return {wanted}, but it returned "
                f"{reprlib.repr(results[0])}."
            ) from None
        if not np.isfinite(array).all():  # None has become NaN
            raise self.fault()
        return array

    def fault(self) -> ValueError:
        other = "None" if self.in_python else "an error"
        return ValueError(f"{self.role}={self.function.name} gave NaN, infinity or {other}.")


class Hooks:
    """Those of a batch: its own by role, and the added entries of agents that have their own."""

    def __init__(
        self, ground: "Ground", block_type: np.dtype[np.void], shape: tuple[int, int]
    ) -> None:
        self._where = ground, block_type, shape
        self.by_role: dict[str, Hook] = {}
        self._of_agents: dict[tuple[CarFunction, Layout], Hook] = {}

    def set(self, role: str, function: CarFunction | None, layout: Layout) -> bool:
        """Returns whether it is another function, and not only other settings. Then call `link`."""
        hook = self.by_role.get(role)
        if (
            hook
            and function
            and hook.function.code is function.code
            and hook.in_python != function.is_compiled
        ):
            hook.set_settings(function)
            return False
        if function:
            self.by_role[role] = Hook(role, function, layout, *self._where)
        return True

    def adding(self, observe: CarFunction, layout: Layout) -> Hook:
        if (observe, layout) not in self._of_agents:
            self._of_agents[observe, layout] = Hook(ENTRIES, observe, layout, *self._where)
        return self._of_agents[observe, layout]

    @property
    def _all(self) -> list[Hook]:
        return [*self.by_role.values(), *self._of_agents.values()]

    def link(self, blocks: Blocks) -> None:
        """Tell the kernels where to find them, compiled for the values that they now read."""
        for hook in (hook for hook in self._all if hook.is_stale):
            hook.link()
        for role, hook in self.by_role.items():
            if role != ENTRIES or not hook.in_python:
                (code, first), slot = hook.addresses, blocks["hooks"][:, ROLES.index(role)]
                slot["code"], slot["size"] = code, hook.kept.itemsize
                slot["kept"] = first + hook.kept[0].nbytes * np.arange(len(blocks))
        self.in_python = any(hook.in_python for hook in self.by_role.values())
        self._judges = [
            h for role in (ENDING, REWARD) if (h := self.by_role.get(role)) and h.in_python
        ]
        self.judge_in_python = bool(self._judges)

    @property
    def watched(self) -> list[Hook]:
        """Those that read outside values, which the user may change at any time."""
        return [hook for hook in self._all if hook.needs_watching]

    def remember(self, count: int) -> None:
        for hook in self._judges:
            hook.remember(count)

    def judge(self, blocks: Blocks, racing: Flags) -> None:
        """Call a plain ending and reward, after a step of the cars that were `racing`."""
        paid, place = self.by_role.get(REWARD), np.divmod(np.arange(racing.shape[1]), LANES)
        for hook in self._judges:
            for car in range(hook.kept.shape[1]):
                results = hook.judged(car, racing[car])
                if hook is paid:
                    blocks["cars"]["reward"][:, car][place] = results
                    hook.kept["totals"][:, car][place] += results
                elif len(ended := np.flatnonzero(results)):
                    kernels.end_cars(blocks, car, ended)
                    if paid:
                        paid.kept["is_out"][ended // LANES, car, ended % LANES] = True

    def fault(self, blocks: Blocks) -> ValueError:
        """The error of the compiled function that the kernels have noted."""
        role = ROLES[blocks["fault"].max() - 1]
        blocks["fault"] = 0
        causes = (hook.fault() for hook in self._all if hook.role == role and not hook.in_python)
        return ValueError(" Or: ".join(dict.fromkeys(map(str, causes))))
