"""The open field, as a ground."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from carrace_gym.sim.arrays import Integers, Numbers
from carrace_gym.sim.field import race
from carrace_gym.sim.field.noise import Noise, as_noise
from carrace_gym.sim.ground import Ground, Place, put_cars
from carrace_gym.sim.kernels import kernels_of
from carrace_gym.sim.layouts import Layout
from carrace_gym.sim.presets import DEFAULT_ENV
from carrace_gym.sim.rules import RACE_STEPS, RULES
from carrace_gym.sim.state import CAR_FIELDS, Blocks, Geometry, lane_fields
from carrace_gym.sim.streams import Streams
from carrace_gym.sim.tracks import Track


@dataclass(frozen=True)
class Field(Ground):
    rules: str

    name, env_id, steps = "field", DEFAULT_ENV, RACE_STEPS
    score_name, score_format, goal = "CompetitionScore", "Points: {}", "Reach the gold ring."
    has_sparse_score = True
    opponents, scripted = ("sensible", "combined"), ("combined", "sensible", "greedy", "random")
    baselines = ("ppo", "dqn", "a2c")
    league = ("champion", "evolved", "ppo", "behavior", "dqn", "a2c", "neural", *scripted)
    default_family: ClassVar[Any] = "neural", {}  # that of the thesis's section 4.2.1

    kernels = kernels_of(name, race)
    car_type = np.dtype(
        [
            *CAR_FIELDS,
            *lane_fields(np.int64, "score"),
            *lane_fields(np.float64, "first_potential", "advance"),
        ],
        align=True,
    )
    fill_standings = staticmethod(race.fill_standings)
    step_info = staticmethod(race.step_info)

    @property
    def standing_type(self) -> np.dtype[np.void]:
        return race.STANDING if self.num_cars > 2 else np.dtype([])

    @staticmethod
    def block_fields(layout: Layout) -> Sequence[Any]:
        return (
            *lane_fields(np.float64, "waypoint_x", "waypoint_y", "next_x", "next_y"),
            *lane_fields(np.uint64, "waypoint_stream", "coin_stream"),
            # A race's track is a span of the batch's stored waypoints; length 0 means none.
            *lane_fields(np.int64, "track_start", "track_length", "track_cursor"),
        )

    def geometry(self, tracks: Numbers) -> Geometry:
        return tracks

    def place(
        self, blocks: Blocks, place: Place, seeds: Streams, seats: Integers, cars: Numbers | None
    ) -> None:
        seats = self.seats_of_cars(seats)
        grid = [(x, y, 0, 0, heading, 0) for x, y, heading in RULES[self.rules].grid(self.num_cars)]
        states = np.array(grid, np.float64)[seats]
        if cars is not None and cars.shape[1] == 1:
            states[:, :1] = cars
        elif cars is not None:
            states = np.take_along_axis(cars, seats[:, :, None], axis=1)
        put_cars(blocks, place, states)

    def store_track(
        self, blocks: Blocks, place: Place, track: Track | None, tracks: Numbers
    ) -> Numbers:
        starts, lengths = blocks["track_start"], blocks["track_length"]
        lengths[place] = 0
        if track is None:
            return tracks
        # Keep only the lists still in use, so that the table does not grow from race to race.
        in_use = lengths > 0
        old_starts, first_user, track_of = np.unique(
            starts[in_use], return_index=True, return_inverse=True
        )
        sizes = lengths[in_use][first_user]
        kept = [tracks[at : at + size] for at, size in zip(old_starts, sizes, strict=True)]
        starts[in_use] = (np.cumsum(sizes) - sizes)[track_of]
        starts[place], lengths[place] = sizes.sum(), len(track.points)
        return np.concatenate([*kept, track.points])

    def waypoint_records(self, blocks: Any) -> Any:
        return blocks

    @staticmethod
    def _is_noise_for_each(given: Sequence[Any]) -> bool:
        return not all(map(np.isscalar, given))  # plain numbers are one noise's vector

    @staticmethod
    def _one_noise(noise: Any) -> Noise | None:
        return terms if (terms := as_noise(noise)).to_vector().any() else None

    @staticmethod
    def _noise_row(noise: Any) -> Sequence[float]:
        return list(vars(noise or Noise()).values())
