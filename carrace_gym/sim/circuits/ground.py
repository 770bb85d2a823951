"""A pool of walled circuits, as a ground."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from carrace_gym.sim.arrays import CAR_COLUMNS, Integers, Numbers, Scores
from carrace_gym.sim.circuit_observation import MOST_BEND, CircuitObs
from carrace_gym.sim.circuits import race
from carrace_gym.sim.circuits.circuit import Circuit
from carrace_gym.sim.circuits.gates import GATE, Gates
from carrace_gym.sim.ground import Ground, Place, put_cars
from carrace_gym.sim.kernels import kernels_of
from carrace_gym.sim.layouts import LAYOUTS, Layout
from carrace_gym.sim.observation import DISTANCE_UNIT
from carrace_gym.sim.presets import CIRCUIT_ENV
from carrace_gym.sim.rules import CIRCUIT_STEPS
from carrace_gym.sim.state import CAR_FIELDS, NOISE_FIELDS, OWN, Blocks, Geometry, lane_fields
from carrace_gym.sim.streams import Streams, Topic, hashed
from carrace_gym.sim.tracks import Track
from carrace_gym.validation.checks import real_number


@dataclass(frozen=True)
class Circuits(Ground):
    """Each race draws one circuit of the `pool` from its seed."""

    pool: tuple[Circuit, ...]
    rangefinders: int

    name, env_id, steps = "circuit", CIRCUIT_ENV, CIRCUIT_STEPS
    score_name, score_format, goal = "Mean progress", "Progress: {:z.1f}", "Keep off the walls."
    opponents, scripted = ("follower",), ("follower", "random")
    baselines = ("circuit-ppo",)
    league = ("circuit-ppo", "fast", "follower", "careful", "ramming", "random")
    default_family: ClassVar[Any] = "mlp", {"hidden": [10]}  # Finley's network

    kernels = kernels_of(name, race)
    car_type = np.dtype(
        [
            *CAR_FIELDS,
            *lane_fields(np.float64, "score"),
            *lane_fields(np.int64, "cell", "hit_wall"),  # a row of the gates; 1 if in the last step
            *lane_fields(np.float64, "last_x", "last_y", "last_heading"),  # before the move
            *lane_fields(np.float64, "along", "origin"),  # pixels round the lap; where it scores 0
            *lane_fields(np.float64, "ahead_x", "ahead_y"),  # a point in the direction of the road
            *lane_fields(np.float64, "waypoint_x", "waypoint_y", "next_x", "next_y"),
        ],
        align=True,
    )
    block_fields = (
        *lane_fields(np.float64, "lap"),  # its length in pixels
        *lane_fields(np.uint64, "start_stream"),
        *lane_fields(np.uint8, "jittered"),
    )

    @property
    def layout(self) -> Layout:
        return LAYOUTS[f"circuit-{self.rangefinders}"]

    def geometry(self, tracks: Numbers) -> Geometry:
        return _gates_of(self.pool)

    def place(
        self, blocks: Blocks, place: Place, seeds: Streams, seats: Integers, cars: Numbers | None
    ) -> None:
        drawn, (block, lane) = self.draw_circuits(seeds), place
        grid = np.array([each.grid for each in self.pool])[drawn]
        states = np.zeros((len(drawn), 2, len(CAR_COLUMNS)))
        states[..., [0, 1, 4]] = grid[..., :3]
        cells = grid[..., 3].astype(np.int64)
        if cars is not None:
            for row, seat in np.ndindex(cars.shape[:2]):
                x, y, _, _, heading, _ = state = cars[row, seat]
                at = row, seats[row] if cars.shape[1] == 1 else seat
                states[at], cells[at] = state, self.pool[drawn[row]].cell_of(x, y, heading)

        # Nothing has been changed so far, so a car off the road leaves the old races as they were.
        own_first = np.arange(len(drawn))[:, None], seats[:, None] ^ np.arange(2)
        put_cars(blocks, place, states[own_first])
        firsts = np.cumsum([0, *(len(each.gates) for each in self.pool)])
        blocks["cars"]["cell"][block, :, lane] = firsts[drawn, None] + cells[own_first]
        blocks["jittered"][place] = cars is None
        sizes = np.array([(each.length, each.mean_width, each.mean_bend) for each in self.pool])
        blocks["lap"][place], width, bend = sizes[drawn].T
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

    def lap_scores(self, seeds: Streams) -> Numbers:
        return np.array([each.lap_score for each in self.pool])[self.draw_circuits(seeds)]

    @staticmethod
    def _one_noise(noise: Any) -> float | None:
        what = "On a circuit, noise is a standard deviation, which"
        return None if noise is None else real_number(what, noise, 0, 1) or None

    @staticmethod
    def _noise_row(noise: Any) -> Sequence[float]:
        return [noise or 0.0] + [0.0] * (NOISE_FIELDS - 1)


def finished_laps(scores: Scores, lap_scores: Numbers) -> Integers:
    return np.maximum(scores / lap_scores, 0).astype(np.int64)


@functools.lru_cache(8)
def _gates_of(pool: tuple[Circuit, ...]) -> Gates:
    return np.concatenate([circuit.gates for circuit in pool]).view(GATE)
