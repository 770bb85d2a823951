"""A batch's reward, ending and added entries: compiled, or called from Python after each step."""

import reprlib
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from carrace_gym.jit.functions import is_ours
from carrace_gym.sim.engine import kernels
from carrace_gym.sim.functions.behaviour import found
from carrace_gym.sim.functions.callbacks import callback_for
from carrace_gym.sim.functions.compiling import compiled_function, frozen_now, plain_trial
from carrace_gym.sim.functions.memory import Copies
from carrace_gym.sim.functions.records import ENDING, ENTRIES, REWARD, ROLES, CarFunction
from carrace_gym.sim.functions.trials import Form
from carrace_gym.sim.observation.layouts import ADDED_LIMIT, Layout
from carrace_gym.sim.observation.readings import Readings, plainest_layout
from carrace_gym.sim.state.arrays import Flags, Integers, Numbers
from carrace_gym.sim.state.blocks import LANES, Blocks

if TYPE_CHECKING:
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
        self._view = Readings.maker(layout.base, has_info=True)
        self._copies = Copies(function, self._form, batch.count, batch.kind)
        self._earlier: dict[int, list[Readings]] = {}  # by car, for a plain reward or ending
        # By car, for plain added entries: the last ones, and the frames that they are of.
        self._entries: dict[int, tuple[NDArray[np.float32], Integers]] = {}
        self.kept: Any = None
        self.link()

    def link(self) -> None:
        """Compile it, for the outside values that it reads now."""
        batch, form, function = self._batch, self._form, self.function
        values = self._values_of(function)
        compiled = None if self.in_python else compiled_function(function, form, values)
        self._callback = callback_for(
            self.role, compiled, form.layout, batch.ground.rules, batch.block_type
        )
        if self.kept is None or self.kept.dtype != self._callback.kept:
            self.kept = np.zeros((-(-batch.count // LANES), batch.learners), self._callback.kept)
        self.set_settings(function)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_callback": None}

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
        if self.in_python:
            self._copies.set_settings(function)
        else:
            self.kept["settings"] = values

    @property
    def addresses(self) -> tuple[int, int]:
        """Of its code, and of what it keeps, which begins with its settings."""
        return self._callback.compiled.address, self.kept.ctypes.data

    def _views(self, car: int) -> list[Readings]:
        """What the callback last kept of a car in each race."""
        count = self._batch.count
        values = self.kept["values"][:, car].swapaxes(1, 2)[:, : min(count, LANES)]
        return list(map(self._view, values.copy().reshape(-1, values.shape[2])[:count]))

    def begin(self, races: Integers) -> None:
        """Follows the start of these races, for a plain function."""
        self._copies.renew(races)
        for _, frames in self._entries.values():
            frames[races] = -1
        for car in range(self._batch.learners if self.role != ENTRIES else 0):
            self._earlier[car] = self._views(car)
            self._copies.of(car)  # they are of the function as it is at the start

    def judged(self, car: int, moved: Flags) -> Numbers:
        """A plain reward or ending for the last step of each race, and 0 where none was made."""
        before, after = self._earlier[car], self._views(car)
        self._earlier[car] = after
        steps = zip(self._copies.of(car), before, after, moved.tolist(), strict=True)
        results = [call(one, other) if has_moved else 0.0 for call, one, other, has_moved in steps]
        return self._checked(results, (len(moved),), np.finfo(np.float64).max)

    def entries(self, blocks: Blocks, car: int, chosen: Flags) -> NDArray[Any]:
        """The added entries of one car in the chosen races."""
        added, size = self.layout.added, self.kept[0].nbytes
        rows = np.empty((len(chosen), added), np.float32)
        kernels.call_hook(blocks, car, *self.addresses, size, rows)
        if blocks["fault"].any():
            blocks["fault"] = 0
            raise self.fault()
        if self.in_python:  # it may remember, so it is called just once a frame
            rows, frames = self._entries.setdefault(car, (rows, np.full(len(rows), -1)))
            now = blocks["steps"].ravel()[: len(rows)]
            due = chosen & (frames != now)
            calls, views = self._copies.of(car), self._views(0)
            results = [calls[race](views[race]) for race in np.flatnonzero(due).tolist()]
            rows[due] = self._checked(results, (len(results), added), ADDED_LIMIT)
            frames[due] = now[due]
        return rows[chosen]

    def _checked(self, results: list[Any], shape: tuple[int, ...], limit: Any) -> Numbers:
        try:
            array = np.array(results, np.float64).reshape(shape)
        except (TypeError, ValueError):
            wanted = f"{shape[1]} numbers" if shape[1:] > (1,) else "one number"
            raise ValueError(
                f"{self.role}={self.function.name} must always return {wanted}, but it returned "
                f"{reprlib.repr(results[0])}."
            ) from None
        if not (np.abs(array) <= limit).all():  # None has become NaN
            raise self.fault()
        return array

    def fault(self) -> ValueError:
        large = f"a number beyond +-{ADDED_LIMIT:,.0f}" if self.role == ENTRIES else "infinity"
        said = f"{self.role}={self.function.name} gave NaN, {large} or"
        if self.in_python:
            return ValueError(f"{said} None.")
        files = frozen_now(self.function.code).files
        line = plain_trial(self.function, self._form).first_error(files)
        return ValueError(
            f"{said} an error.{line or ' Without compiled(), an error shows its line.'}"
        )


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
    def _all(self) -> list[Hook]:
        return [*self.by_role.values(), *self._of_agents.values()]

    @property
    def users_compiled(self) -> list[Hook]:
        """These hold the outside values that they read when they were last linked."""
        return [hook for hook in self._all if hook.function.is_users and not hook.in_python]

    def link(self, blocks: Blocks) -> None:
        """Tell the kernels where to find them."""
        for role, hook in self.by_role.items():
            if role != ENTRIES or not hook.in_python:
                code, first = hook.addresses
                slot = blocks["hooks"][:, ROLES.index(role)]
                slot["code"], slot["size"] = code, hook.kept.itemsize
                slot["kept"] = first + hook.kept[0].nbytes * np.arange(len(blocks))
        self.in_python = any(hook.in_python for hook in self.by_role.values())
        judges = (self.by_role.get(role) for role in (ENDING, REWARD))
        self._judges = [hook for hook in judges if hook and hook.in_python]
        self.judge_in_python = bool(self._judges)

    def begin(self, chosen: Flags) -> None:
        """Follows the start of the chosen races."""
        for hook in self._all:
            if hook.in_python:
                hook.begin(np.flatnonzero(chosen))

    def judge(self, blocks: Blocks, racing: Flags) -> None:
        """Call a plain ending and reward, after a step of the cars that were `racing`."""
        paid = self.by_role.get(REWARD)
        place = np.divmod(np.arange(racing.shape[1]), LANES)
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
