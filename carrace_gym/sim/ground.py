"""What a race is driven on. Each kind of ground answers for itself, so no other code has to ask."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from carrace_gym.sim.car.actions import ActionSpec
from carrace_gym.sim.engine.kernels import Kernels
from carrace_gym.sim.observation.layouts import Layout
from carrace_gym.sim.state.arrays import CAR_COLUMNS, Integers, Numbers
from carrace_gym.sim.state.blocks import NOISE_FIELDS, Blocks, Geometry
from carrace_gym.sim.state.streams import Streams
from carrace_gym.sim.tracks import Track

Place: TypeAlias = tuple[Integers, Integers]  # some races' blocks and lanes
NoiseRows: TypeAlias = NDArray[np.float32]  # (races, NOISE_FIELDS), as the kernels read them

_NO_SIZES = np.zeros((0, 4))


@dataclass(frozen=True, kw_only=True)
class Ground(ABC):
    """The open field, or a pool of circuits. `RaceConfig.ground` gives a race's."""

    layout: Layout  # its observation spec
    actions: ActionSpec
    num_cars: int  # the seats of a race, of which some may be empty

    name: ClassVar[str]
    env_id: ClassVar[str]
    steps: ClassVar[int]  # of a race, by default
    score_name: ClassVar[str]  # of the mean score over a comparison's opponents
    least_score: ClassVar[float | None]
    score_format: ClassVar[str]  # for one race's score
    goal: ClassVar[str]  # what a person at the keys is told
    # Built-in agents, by name.
    opponents: ClassVar[tuple[str, ...]]  # that every agent meets in a comparison
    baselines: ClassVar[tuple[str, ...]]  # trained with Stable-Baselines3
    scripted: ClassVar[tuple[str, ...]]  # the best first
    league: ClassVar[tuple[str, ...]]  # that `carrace compare` races by default
    default_family: ClassVar[tuple[str, Mapping[str, Any]]]  # for evolution, with its settings

    kernels: ClassVar[Kernels]
    rules: ClassVar[ModuleType]  # what the kernels are made of
    rewards: ClassVar[Mapping[str, Callable[..., float]]]
    # The part of `STANDING` that its info has. `ALWAYS_IN_INFO` come first.
    info_types: ClassVar[Mapping[str, type]]
    car_type: ClassVar[np.dtype[np.void]]
    # A block has room for a multiple of so many entries, so that most observations share kernels.
    room: ClassVar[int]
    block_fields: ClassVar[Sequence[Any]]  # what a block holds for its races, apart from the cars

    @property
    def most_obstacles(self) -> int:
        return 0

    @property
    def extras(self) -> tuple[str, ...]:
        """The parts of the rules that every race on it needs."""
        return ()

    def seats_of_cars(self, seats: Integers) -> Integers:
        """Shape (races, cars), from the learner's seats. The other cars follow it round."""
        return (seats[:, None] + np.arange(self.num_cars)) % self.num_cars

    @abstractmethod
    def geometry(self, tracks: Numbers) -> Geometry:
        """The table that its kernels read, for a batch that has stored these waypoints."""

    @property
    @abstractmethod
    def grids(self) -> Numbers:
        """Shape (circuits or 1, seats, 3 or more): each seat's x, y and heading, and so on."""

    @property
    def road(self) -> tuple[Any, Numbers]:
        """What `draw_frames` takes as `gates` and `sizes`."""
        return None, _NO_SIZES

    def prepare(self, blocks: Blocks) -> None:  # noqa: B027
        """Fill in what is the same for every race."""

    def place(self, blocks: Blocks, place: Place, cars: Numbers) -> None:
        """Put the first cars of some races in these states: shape (races, cars, 6)."""
        blocks["placed"][place] = 2 ** cars.shape[1] - 1
        for column, name in enumerate(CAR_COLUMNS):
            blocks["cars"][name][place[0], : cars.shape[1], place[1]] = cars[:, :, column]

    def store_track(self, blocks: Blocks, place: Place, track: Track, tracks: Numbers) -> Numbers:
        """Let some races follow a list of waypoints. Returns the batch's new `tracks`."""
        return tracks

    def check_track(self, track: Track | None) -> None:  # noqa: B027
        """Raise if races here cannot follow it."""

    @abstractmethod
    def waypoint_records(self, blocks: Any) -> Any:
        """The records that have the learner's waypoint_x, waypoint_y, next_x and next_y."""

    def draw_circuits(self, seeds: Streams) -> Integers | None:
        """Which circuit of the pool each race is on, if there are any."""
        return None

    def circuits_of(self, blocks: Blocks, races: Integers) -> list[Any]:
        """The `Circuit` that each of these races is on now, or None."""
        return [None] * len(races)

    def moved_to(self, blocks: Blocks, place: Place, circuit: Any) -> Self:
        """The ground on which some races, that have not begun, are on this circuit."""
        raise ValueError("The reset option circuit is for an env that was made with a circuit.")

    def with_pool(self, blocks: Blocks, pool: tuple[Any, ...]) -> Self:
        """The ground on which new races draw from these circuits, and the others go on."""
        return self

    @classmethod
    def checked_noise(cls, noise: Any) -> Any:
        """None for no noise, one noise in this ground's form, or a tuple with one for each race."""
        given = noise.tolist() if isinstance(noise, np.ndarray) else noise
        if isinstance(given, list | tuple) and cls._is_noise_for_each(given):
            return tuple(map(cls._one_noise, given))
        return cls._one_noise(given)

    @classmethod
    def noise_rows(cls, noise: Any, count: int) -> NoiseRows:
        """Take one noise for all of `count` races, or a sequence with one for each."""
        noise = cls.checked_noise(noise)
        if isinstance(noise, tuple) and len(noise) != count:
            raise ValueError(f"Give one noise for all, or {count}, one a race; not {len(noise)}.")
        rows = list(map(cls._noise_row, noise if isinstance(noise, tuple) else [noise]))
        return np.array(np.broadcast_to(rows, (count, NOISE_FIELDS)), np.float32)

    @staticmethod
    def _is_noise_for_each(given: Sequence[Any]) -> bool:
        return True

    @staticmethod
    @abstractmethod
    def _one_noise(noise: Any) -> Any: ...

    @staticmethod
    @abstractmethod
    def _noise_row(noise: Any) -> Sequence[float]: ...
