"""The open field, as a ground."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from carrace_gym.sim.engine.kernels import kernels_of
from carrace_gym.sim.field import race
from carrace_gym.sim.field.noise import Noise, as_noise
from carrace_gym.sim.field.rewards import FIELD_REWARDS
from carrace_gym.sim.ground import Ground, Place
from carrace_gym.sim.presets import DEFAULT_ENV
from carrace_gym.sim.rules import RACE_STEPS, grid_of
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.sim.state.blocks import CAR_FIELDS, Blocks, Geometry, lane_fields
from carrace_gym.sim.tracks import Track


@dataclass(frozen=True)
class Field(Ground):
    rules_name: str

    name = "field"
    env_id = DEFAULT_ENV
    steps = RACE_STEPS
    least_score = 0.0
    score_name, score_format, goal = "CompetitionScore", "Points: {}", "Reach the gold ring."
    opponents = ("sensible", "combined")
    scripted = ("combined", "sensible", "greedy", "random")
    baselines = ("ppo", "dqn", "a2c")
    league = ("champion", "evolved", "ppo", "behavior", "dqn", "a2c", "neural", *scripted)
    default_family: ClassVar[Any] = "tactical", {}

    rules: ClassVar[Any] = race
    rewards: ClassVar[Any] = FIELD_REWARDS
    info_types: ClassVar[Any] = {
        "score": np.int64,
        "opponent_score": np.int64,
        "place": np.int64,
        "car_contact": bool,
    }
    kernels = kernels_of(name, race, info_types)
    car_type = np.dtype([*CAR_FIELDS, *lane_fields(np.int64, "score")], align=True)

    room = 36
    block_fields: ClassVar[Any] = (
        *lane_fields(np.float64, "waypoint_x", "waypoint_y", "next_x", "next_y"),
        *lane_fields(np.uint64, "waypoint_stream", "coin_stream"),
        # A race's track is a span of the batch's stored waypoints; length 0 means none.
        *lane_fields(np.int32, "track_start", "track_length", "track_cursor"),
    )

    def geometry(self, tracks: Numbers) -> Geometry:
        return np.ascontiguousarray(tracks, np.float64)

    @functools.cached_property
    def grids(self) -> Numbers:
        return np.array([grid_of(self.rules_name, self.num_cars)], np.float64)

    def store_track(self, blocks: Blocks, place: Place, track: Track, tracks: Numbers) -> Numbers:
        starts, lengths = blocks["track_start"], blocks["track_length"]
        usual = int(blocks["setup"]["track_length"][0])  # the config's own list comes first
        # Keep only the lists still in use, so that the table does not grow from race to race.
        in_use = starts + lengths > usual
        old_starts, first_user, track_of = np.unique(
            starts[in_use], return_index=True, return_inverse=True
        )
        sizes = lengths[in_use][first_user]
        kept = [tracks[at : at + size] for at, size in zip(old_starts, sizes, strict=True)]
        starts[in_use] = usual + (np.cumsum(sizes) - sizes)[track_of]
        starts[place], lengths[place] = usual + sizes.sum(), len(track.points)
        return np.concatenate([tracks[:usual], *kept, track.points])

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
