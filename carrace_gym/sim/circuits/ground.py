"""A pool of walled circuits, as a ground."""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from carrace_gym.sim.arrays import CAR_COLUMNS, Integers, Numbers
from carrace_gym.sim.circuit_observation import MOST_BEND, CircuitObs, ray_angles
from carrace_gym.sim.circuits import race
from carrace_gym.sim.circuits.circuit import Circuit
from carrace_gym.sim.circuits.gates import GATE, Gates
from carrace_gym.sim.circuits.loading import load_circuit
from carrace_gym.sim.circuits.scoring import SCORING_FIELDS, STANDING, fill_standings, step_info
from carrace_gym.sim.ground import Ground, Place, put_cars
from carrace_gym.sim.kernels import kernels_of
from carrace_gym.sim.layouts import Layout
from carrace_gym.sim.observation import DISTANCE_UNIT
from carrace_gym.sim.presets import CIRCUIT_ENV
from carrace_gym.sim.rules import CIRCUIT_STEPS
from carrace_gym.sim.state import (
    CAR_FIELDS,
    LANES,
    NOISE_FIELDS,
    OWN,
    Blocks,
    Geometry,
    lane_fields,
)
from carrace_gym.sim.streams import Streams, Topic, hashed
from carrace_gym.sim.tracks import Track
from carrace_gym.validation.checks import real_number


@dataclass(frozen=True)
class Circuits(Ground):
    """Each race draws one circuit of the `pool` from its seed."""

    pool: tuple[Circuit, ...]
    visitors: tuple[Circuit, ...] = ()  # that a reset has chosen from outside the pool
    chosen: Circuit | None = None  # in place of the next draws

    name, env_id, steps = "circuit", CIRCUIT_ENV, CIRCUIT_STEPS
    score_name, score_format, goal = "Mean score", "Score: {:z.1f}", "Keep off the walls."
    opponents, scripted = ("follower",), ("follower", "random")
    baselines = ("circuit-ppo",)
    league = ("racer", "circuit-ppo", "fast", "follower", "careful", "ramming", "random")
    default_family: ClassVar[Any] = "mlp", {"hidden": [10]}  # Finley's network

    fill_standings = staticmethod(fill_standings)
    step_info = staticmethod(step_info)
    kernels = kernels_of(name, race)
    car_type = np.dtype(
        [
            *CAR_FIELDS,
            *SCORING_FIELDS,
            *lane_fields(np.int64, "cell", "hit_wall"),  # a row of the gates; 1 if in the last step
            *lane_fields(np.float64, "last_x", "last_y", "last_heading"),  # before the move
            *lane_fields(np.float64, "along", "origin"),  # pixels round the lap; where it scores 0
            *lane_fields(np.float64, "ahead_x", "ahead_y"),  # a point in the direction of the road
            *lane_fields(np.float64, "waypoint_x", "waypoint_y", "next_x", "next_y"),
        ],
        align=True,
    )

    def __post_init__(self) -> None:
        if self.num_cars > 2:
            for circuit in self._all:
                circuit.check_room_for(self.num_cars)

    @property
    def standing_type(self) -> np.dtype[np.void]:
        return STANDING

    @staticmethod
    def block_fields(layout: Layout) -> Sequence[Any]:
        return (
            (
                "rays",
                np.float64,
                (layout.rangefinders, 2),
            ),  # each one's parts ahead and to the left
            *lane_fields(np.float64, "lap"),  # its length in pixels
            *lane_fields(np.int64, "circuit"),  # which of the pool and the visitors
            *lane_fields(np.uint64, "start_stream"),
            *lane_fields(np.uint8, "jittered"),
        )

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

    def place(
        self, blocks: Blocks, place: Place, seeds: Streams, seats: Integers, cars: Numbers | None
    ) -> None:
        drawn, (block, lane) = self.draw_circuits(seeds), place
        if self.chosen is not None:
            drawn[:] = self._all.index(self.chosen)
        grid = self._tables.grids[drawn, : self.num_cars]
        states = np.zeros((len(drawn), self.num_cars, len(CAR_COLUMNS)))
        states[..., [0, 1, 4]] = grid[..., :3]
        cells = grid[..., 3].astype(np.int64)
        if cars is not None:
            for row, seat in np.ndindex(cars.shape[:2]):
                x, y, _, _, heading, _ = state = cars[row, seat]
                at = row, seats[row] if cars.shape[1] == 1 else seat
                states[at], cells[at] = state, self._all[drawn[row]].cell_of(x, y, heading)

        # Nothing has been changed so far, so a car off the road leaves the old races as they were.
        own_first = np.arange(len(drawn))[:, None], self.seats_of_cars(seats)
        put_cars(blocks, place, states[own_first])
        blocks["cars"]["cell"][block, :, lane] = self._tables.firsts[drawn, None] + cells[own_first]
        blocks["jittered"][place], blocks["circuit"][place] = cars is None, drawn
        angles = ray_angles(self.layout.rangefinders)
        # Rounded, since the last bit of a cosine differs from machine to machine.
        blocks["rays"] = np.round(np.transpose([np.cos(angles), np.sin(angles)]), 12)

        blocks["lap"][place], width, bend = self._tables.sizes[drawn].T
        obs, bend = blocks["buffers"]["observation"], (bend * DISTANCE_UNIT).clip(0, MOST_BEND)
        obs[block, :, CircuitObs.MEAN_WIDTH, lane] = width[:, None] / DISTANCE_UNIT
        obs[block, :, CircuitObs.MEAN_BEND, lane] = bend[:, None]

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

    def visiting(self, circuit: Any, keeps_others: bool) -> Self:
        visitors = self.visitors if keeps_others else ()  # whose cells other races may be in
        if circuit is None and self.chosen is None and visitors == self.visitors:
            return self
        if circuit is None:
            return dataclasses.replace(self, visitors=visitors, chosen=None)
        circuit = load_circuit(circuit)
        if circuit not in self.pool + visitors:
            visitors += (circuit,)
        return dataclasses.replace(self, visitors=visitors, chosen=circuit)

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
    grids: Numbers
    sizes: Numbers  # its length, mean width and mean bend


@functools.lru_cache(8)
def _tables_of(pool: tuple[Circuit, ...]) -> _Tables:
    return _Tables(
        np.concatenate([each.gates for each in pool]).view(GATE),
        np.cumsum([0, *(len(each.gates) for each in pool)]),
        np.array([each.grid for each in pool]),
        np.array([(each.length, each.mean_width, each.mean_bend) for each in pool]),
    )
