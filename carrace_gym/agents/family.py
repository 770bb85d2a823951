"""A controller family says how a genome drives."""

import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

from carrace_gym.jit.compile import Callback, checked_inline, driver_callback, inline
from carrace_gym.jit.functions import Frozen, is_ours, short_errors
from carrace_gym.jit.intrinsics import Floats, array_at
from carrace_gym.sim.car.actions import ACTIONS, BY_STICKS, KEYS, STICKS, ActionSpec
from carrace_gym.sim.functions.samples import sample_values
from carrace_gym.sim.functions.trials import Trial, quietly
from carrace_gym.sim.observation.layouts import FIELD_LAYOUT, Layout, layout_named
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.sim.state.blocks import Buffers
from carrace_gym.validation.settings import Settings

Genome: TypeAlias = NDArray[np.float32]
Drive: TypeAlias = Callable[..., None]  # like `Family.drive`

RAISED = -(2**31)  # as a wrong action: a function has raised, or has given no action
THRESHOLD = 0.3  # beyond which an output works a control, in the papers on circuits


@inline
def control(output: float, low: float, high: float) -> int:
    """Backward, coast or forward; or left, straight or right."""
    return 0 if output < low else 2 if output > high else 1


@dataclass(frozen=True)
class Family(Settings):
    """A kind of controller: it says how a genome drives.

    Subclass it as a frozen dataclass, whose fields are its settings. Give it a `name`, `genes` and
    `drive`, and pass it to `add_family`.
    """

    name: ClassVar[str]
    own_optimiser: ClassVar[str] = ""  # the only one that can search it, if it has a `grammar`
    # For `supervised_seeding`: "module:function", from demonstrations and a seed to a genome.
    supervised_trainer: ClassVar[str] = ""

    @classmethod
    def suited_race(cls, env: str, race: Mapping[str, Any]) -> tuple[str, Mapping[str, Any]]:
        """The env id and the race options to evolve it under, given those of the run."""
        return env, race

    @classmethod
    def suited_settings(cls, layout: Layout, actions: ActionSpec) -> dict[str, Any]:
        """Its default settings in a run with this observation and these actions."""
        return {}

    @property
    def title(self) -> str:
        return getattr(self, "name", type(self).__name__)

    @property
    def layouts(self) -> tuple[Layout, ...]:
        """The observations that it can drive by. With none, it is compiled for any."""
        return (FIELD_LAYOUT,)

    @property
    def actions(self) -> ActionSpec:
        """`KEYS`, or `STICKS` if `drive` sets `buffers.sticks` and the action `BY_STICKS`."""
        return KEYS

    @property
    def grammar(self) -> object:
        """What `own_optimiser` must know of its genes, if they are not free numbers."""
        return None

    @property
    def genes(self) -> int:
        return 0

    def gene_scales(self) -> NDArray[np.float64]:
        """The size of each gene in a random genome. Optimisers work in these units."""
        return np.ones(self.genes)

    def adopted(self, family: "Family", genome: Genome) -> Genome | None:
        """A genome of its own to start from, given an earlier agent's; or None if there is none."""
        return genome if family == self else None

    def parameters(self, genome: Genome, deterministic: bool) -> NDArray[np.float32]:
        """What `drive` is given."""
        return genome

    def has_state(self, deterministic: bool) -> bool:
        """Whether `drive` uses the buffers' memory or its random stream."""
        return False

    @property
    def carried(self) -> dict[str, int]:
        """The slots of its memory that go from race to race in a series or a profile, by name."""
        return {}

    def commands(self, genome: Genome, races: NDArray[np.float32]) -> NDArray[np.float32] | None:
        """Its steering, accelerator and brake before they are rounded to a key, if it has such.

        From observations (races, steps, entries) to (races, steps, 3).
        """
        return None

    def learned(self, memory: NDArray[np.float32]) -> dict[str, NDArray[np.float32]]:
        """What it has learned during each race, by name, from its memory at the race's end."""
        return {}

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        """Set `buffers.action[lane]` from `buffers.observation[:, lane]`. numba compiles it.

        Each lane from `start` up to `stop` is one race. `parameters` is by default the genome.
        """
        raise NotImplementedError

    @functools.cached_property
    def is_built_in(self) -> bool:
        """Whether all the code that it drives by is the package's own."""
        return is_ours(self.code)

    @property
    def code(self) -> Callable[..., object]:
        """The Python function that says how it drives."""
        return self.drive

    def driver(self) -> Drive:
        """The function to compile: `drive`, unless the code depends on the settings."""
        if self.is_built_in:
            return self.drive
        return _checked(Frozen(self.drive), self.parameter_count, self.actions)

    @functools.cached_property
    def parameter_count(self) -> int:
        return np.size(self.parameters(self.gene_scales().astype(np.float32), True))

    def code_address(self, layout: Layout) -> int:
        """Where the kernels find `driver`, compiled for this observation."""
        if self.is_built_in:
            return int(_compiled(self.driver(), layout, cached=True).address)
        with short_errors(Frozen(self.code)):
            return int(_compiled(self.driver(), layout, cached=False).address)

    @property
    def sample_layout(self) -> Layout:
        """An observation that it can drive by."""
        return (*self.layouts, FIELD_LAYOUT)[0]

    def trial(self, genome: Genome, layout: Layout) -> Trial:
        """Its key and its sticks in the sample races, as plain Python."""
        races, parameters = sample_values(layout), np.ravel(self.parameters(genome, True))
        record, results, errors = np.zeros((), layout.buffers), [], {}
        buffers = SimpleNamespace(**{name: record[name] for name in record.dtype.names or ()})
        with quietly():
            for step, values in enumerate(races.transpose(1, 2, 0)):
                buffers.observation[:, : len(races)] = values[: len(layout.entries)]
                try:
                    self.drive(buffers, 0, len(races), parameters.copy())
                except Exception as error:
                    errors[step] = error
                results.append(np.vstack([buffers.action, buffers.sticks]).T[: len(races)])
        return Trial(np.concatenate(results), errors)

    def results(self, genomes: Iterable[Genome]) -> Numbers:
        """What these genomes do in the sample races. A file knows a user's family by this."""
        return np.hstack([self.trial(genome, self.sample_layout).results for genome in genomes])


@functools.cache
def _compiled(drive: Drive, layout: Layout, cached: bool) -> Callback:
    return driver_callback(drive, layout.buffers, cached)


@functools.cache
def _checked(drive: Frozen, parameter_count: int, actions: ActionSpec) -> Drive:
    """A user's `drive`, with its indices checked, and its actions too: kernels index by those."""
    unchecked = drive.compilable(checked_inline)
    limit = BY_STICKS + 1 if actions is STICKS else ACTIONS

    def checked(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        try:
            unchecked(buffers, start, stop, array_at(parameters, parameter_count))
        except Exception:
            buffers.wrong_action = RAISED
        for lane in range(start, stop):
            if not 0 <= buffers.action[lane] < limit:
                buffers.wrong_action = buffers.action[lane]
                buffers.action[lane] = 0

    return checked


@dataclass(frozen=True)
class AnyLayoutFamily(Family):
    """A family that can be made for any `readings`: "field", "circuit-5" and the like."""

    readings: str = field(default=FIELD_LAYOUT.name, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        layout_named(self.readings)

    @classmethod
    def suited_settings(cls, layout: Layout, actions: ActionSpec) -> dict[str, Any]:
        return {"readings": layout.name}

    @property
    def layouts(self) -> tuple[Layout, ...]:
        return (layout_named(self.readings),)
