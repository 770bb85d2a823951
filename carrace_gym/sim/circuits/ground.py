"""A pool of walled circuits, as a ground."""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from carrace_gym.sim.circuits import race
from carrace_gym.sim.circuits.circuit import Circuit
from carrace_gym.sim.circuits.gates import GATE, Gates
from carrace_gym.sim.circuits.loading import load_circuit
from carrace_gym.sim.circuits.obstacles import (
    Obstacles,
    check_room,
    counts_of,
    listed_obstacle,
    places_of,
)
from carrace_gym.sim.circuits.rewards import CIRCUIT_REWARDS
from carrace_gym.sim.circuits.scoring import SCORING_FIELDS
from carrace_gym.sim.engine.kernels import kernels_of
from carrace_gym.sim.ground import Ground, Place
from carrace_gym.sim.observation.circuit import MOST_BEND, MOST_RANGEFINDERS, ray_angles
from carrace_gym.sim.observation.field import DISTANCE_UNIT
from carrace_gym.sim.presets import CIRCUIT_ENV
from carrace_gym.sim.rules import CIRCUIT_STEPS
from carrace_gym.sim.state.arrays import Integers, Numbers
from carrace_gym.sim.state.blocks import (
    CAR_FIELDS,
    LANES,
    MOST_CARS,
    NOISE_FIELDS,
    OWN,
    Blocks,
    Geometry,
    lane_fields,
)
from carrace_gym.sim.state.streams import Streams, Topic, hashed
from carrace_gym.sim.tracks import Track
from carrace_gym.validation.checks import real_number


@dataclass(frozen=True)
class Circuits(Ground):
    """Each race draws one circuit of the `pool` from its seed."""

    pool: tuple[Circuit, ...]
    visitors: tuple[Circuit, ...] = ()  # that races are on, outside the pool
    obstacles: Obstacles = 0

    name = "circuit"
    env_id = CIRCUIT_ENV
    steps = CIRCUIT_STEPS
    least_score = None
    score_name, score_format, goal = "Mean score", "Score: {:z.1f}", "Keep off the walls."
    opponents = ("follower",)
    scripted = ("follower", "random")
    baselines = ("circuit-ppo",)
    league = ("racer", "circuit-ppo", "fast", "follower", "careful", "ramming", "random")
    default_family: ClassVar[Any] = "mlp", {"hidden": [10]}  # Finley's network

    rules: ClassVar[Any] = race
    rewards: ClassVar[Any] = CIRCUIT_REWARDS
    info_types: ClassVar[Any] = {
        "score": float,
        "opponent_score": float,
        "place": np.int64,
        "car_contact": bool,
        "progress": float,
        **dict.fromkeys(("laps", "last_lap_steps", "best_lap_steps", "wall_contacts"), np.int64),
        "wall_contact": bool,
    }
    kernels = kernels_of(name, race, info_types)
    car_type = np.dtype(
        [
            *CAR_FIELDS,
            *SCORING_FIELDS,
            *lane_fields(np.int64, "cell", "hit_wall"),  # a row of the gates; 1 if in the last step
            *lane_fields(np.float64, "last_x", "last_y", "last_heading"),  # before the move
            *lane_fields(np.int64, "last_cell"),
            *lane_fields(np.float64, "along", "origin"),  # pixels round the lap; where it scores 0
            *lane_fields(np.float64, "ahead_x", "ahead_y"),  # a point in the direction of the road
            *lane_fields(np.float64, "waypoint_x", "waypoint_y", "next_x", "next_y"),
        ],
        align=True,
    )
    room = 80
    block_fields: ClassVar[Any] = (
        ("rays", np.float64, (MOST_RANGEFINDERS, 2)),  # each one's parts ahead and to the left
        *lane_fields(np.float64, "lap"),  # its length in pixels
        *lane_fields(np.uint64, "start_stream"),
    )

    def __post_init__(self) -> None:
        if self.num_cars > 2:
            for circuit in self._all:
                circuit.check_room_for(self.num_cars)
        is_listed = bool(places_of(self.obstacles))
        if self.obstacles and not is_listed:
            for circuit in self._all:
                check_room(circuit, counts_of(self.obstacles)[0], self.num_cars)
        if is_listed and len(set(self._all)) > 1:
            raise ValueError("A list of obstacles is for one circuit. For several, give a number.")
        _ = self._listed  # which checks the places

    @functools.cached_property
    def _listed(self) -> list[dict[str, float]]:
        places = places_of(self.obstacles)
        return [listed_obstacle(self.pool[0], place, self.num_cars) for place in places]

    @property
    def most_obstacles(self) -> int:
        return counts_of(self.obstacles)[1] if self.obstacles else 0

    @property
    def extras(self) -> tuple[str, ...]:
        drawn = () if self._listed else ("draw_obstacles",)
        return ("others", "hit_obstacles", *drawn) if self.obstacles else ()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_tables"}

    @functools.cached_property
    def _tables(self) -> "_Tables":
        return _tables_of(self._all)

    @property
    def _all(self) -> tuple[Circuit, ...]:
        return self.pool + self.visitors

    def geometry(self, tracks: Numbers) -> Geometry:
        return self._tables.gates

    @property
    def grids(self) -> Numbers:
        return self._tables.grids

    @property
    def road(self) -> tuple[Gates, Numbers]:
        return self._tables.gates, self._tables.sizes

    def prepare(self, blocks: Blocks) -> None:
        angles = ray_angles(self.layout.rangefinders)
        # Rounded, since the last bit of a cosine differs from machine to machine.
        directions = np.round(np.transpose([np.cos(angles), np.sin(angles)]), 12)
        blocks["rays"][:, : len(angles)] = directions
        setup = blocks["setup"]
        setup["circuits"] = len(self.pool)
        setup["fewest_obstacles"], setup["obstacles"] = counts_of(self.obstacles)
        for index, fields in enumerate(self._listed):
            for name, value in fields.items():
                blocks["obstacles"][name][:, index] = value

    def place(self, blocks: Blocks, place: Place, cars: Numbers) -> None:
        super().place(blocks, place, cars)
        drawn = blocks["circuit"][place]
        for row, car in np.ndindex(cars.shape[:2]):
            x, y, _, _, heading, _ = cars[row, car]
            cell = self._tables.firsts[drawn[row]] + self._all[drawn[row]].cell_of(x, y, heading)
            blocks["cars"]["cell"][place[0][row], car, place[1][row]] = cell

    def check_track(self, track: Track | None) -> None:
        if track is not None:
            raise ValueError(
                "A circuit has its own waypoints: give a circuit or a track, not both."
            )

    def waypoint_records(self, blocks: Any) -> Any:
        return blocks["cars"][..., OWN]

    def draw_circuits(self, seeds: Streams) -> Integers:
        return (hashed(seeds, Topic.CIRCUIT) % np.uint64(len(self.pool))).astype(np.int64)

    def circuits_of(self, blocks: Blocks, races: Integers) -> list[Circuit | None]:
        return [self._all[index] for index in blocks["circuit"][np.divmod(races, LANES)]]

    def moved_to(self, blocks: Blocks, place: Place, circuit: Any) -> Self:
        circuit = load_circuit(circuit)
        ground = self if circuit in self._all else self.with_pool(blocks, self.pool, circuit)
        blocks["circuit"][place] = ground._all.index(circuit)
        return ground

    def with_pool(self, blocks: Blocks, pool: tuple[Circuit, ...], *more: Circuit) -> Self:
        earlier = blocks["circuit"].copy()
        in_use, rank = np.unique(earlier, return_inverse=True)
        visitors = *(self._all[index] for index in in_use), *more
        ground = dataclasses.replace(self, pool=pool, visitors=visitors)
        blocks["circuit"] = later = len(pool) + rank.reshape(earlier.shape)
        shift = ground._tables.firsts[later] - self._tables.firsts[earlier]
        blocks["cars"]["cell"] += shift[:, None]
        blocks["obstacles"]["cell"] += shift[:, None]
        ground.prepare(blocks)
        return ground

    @staticmethod
    def _one_noise(noise: Any) -> float | None:
        what = "On a circuit, noise is a standard deviation, which"
        return None if noise is None else real_number(what, noise, 0, 1) or None

    @staticmethod
    def _noise_row(noise: Any) -> Sequence[float]:
        return [noise or 0.0] + [0.0] * (NOISE_FIELDS - 1)


class _Tables(NamedTuple):
    """A pool's gates end to end; and then arrays with a row a circuit."""

    gates: Gates
    firsts: Integers  # where its gates begin
    grids: Numbers  # for each seat: x, y, heading and cell; the lap, and two observed entries
    sizes: Numbers  # its `cell_sizes`, and where its gates begin and end


@functools.lru_cache(8)
def _tables_of(pool: tuple[Circuit, ...]) -> _Tables:
    firsts = np.cumsum([0, *(len(each.gates) for each in pool)])

    def grid(circuit: Circuit, first: int) -> Numbers:
        bend = min(circuit.mean_bend * DISTANCE_UNIT, MOST_BEND)
        sizes = np.tile([circuit.length, circuit.mean_width / DISTANCE_UNIT, bend], (MOST_CARS, 1))
        return np.hstack([circuit.grid + np.array([0, 0, 0, first]), sizes])

    gates = np.concatenate([each.gates for each in pool]).view(GATE)
    sizes = np.column_stack([[each.cell_sizes for each in pool], firsts[:-1], firsts[1:]])
    return _Tables(
        gates, firsts, np.array(list(map(grid, pool, firsts))), np.array(sizes, order="C")
    )
