"""A batch of races on circuits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.sim.batch import Lineup, Place, RaceBatch
from carrace_gym.sim.circuits.circuit import Circuit
from carrace_gym.sim.circuits.observation import MOST_BEND, CircuitObs
from carrace_gym.sim.ground import Game
from carrace_gym.sim.kernels import Integers, Scores
from carrace_gym.sim.observation import DISTANCE_UNIT
from carrace_gym.sim.state import LANES, OWN
from carrace_gym.sim.streams import Streams, Topic, hashed


def draw_circuits(game: Game, seeds: Streams) -> Integers:
    return (hashed(seeds, Topic.CIRCUIT) % np.uint64(len(game.circuits))).astype(np.int64)


def finished_laps(scores: Scores, lap_scores: NDArray[np.float64]) -> Integers:
    return np.maximum(scores / lap_scores, 0).astype(np.int64)


class CircuitBatch(RaceBatch):
    """`geometry` has the gates of all the game's circuits, end to end."""

    def __init__(self, count: int, game: Game, count_behaviour: bool = False) -> None:
        super().__init__(count, game, count_behaviour)
        self.geometry = game.gates
        self._drawn = np.zeros(count, np.int64)
        self.lap_scores = np.ones(count)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"tracks": None}  # copies share the game's gates

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"tracks": state["game"].gates})

    def circuit(self, race: int) -> Circuit:
        return self.game.circuits[int(self._drawn[race])]

    def waypoints(self) -> NDArray[np.float64]:
        fields = ("waypoint_x", "waypoint_y", "next_x", "next_y")
        return np.stack([self.car_column(name, OWN) for name in fields], axis=1).reshape(-1, 2, 2)

    def _prepare(self, place: Place, lineup: Lineup) -> None:
        circuits, (block, lane) = self.game.circuits, place
        drawn = draw_circuits(self.game, lineup.seeds)
        grid = np.array([each.grid for each in circuits])[drawn]
        states = np.zeros((len(drawn), 2, 6))
        states[..., [0, 1, 4]] = grid[..., :3]
        cells = grid[..., 3].astype(np.int64)
        if lineup.cars is not None:
            for race, seat in np.ndindex(lineup.cars.shape[:2]):
                x, y, _, _, heading, _ = state = lineup.cars[race, seat]
                at = race, lineup.seats[race] if lineup.cars.shape[1] == 1 else seat
                states[at], cells[at] = state, circuits[drawn[race]].cell_of(x, y, heading)

        # Nothing has been changed so far, so a car off the road leaves the old races as they were.
        seats = np.arange(len(drawn))[:, None], lineup.seats[:, None] ^ np.arange(2)
        self._place_cars(place, states[seats])
        firsts = np.cumsum([0, *(len(each.gates) for each in circuits)])
        self.blocks["cars"]["cell"][block, :, lane] = firsts[drawn, None] + cells[seats]
        self.blocks["jittered"][place] = lineup.cars is None
        lap, lap_score, width, bend = np.array(
            [(each.length, each.lap_score, each.mean_width, each.mean_bend) for each in circuits]
        )[drawn].T
        self.blocks["lap"][place] = lap
        obs = self.blocks["buffers"]["observation"]
        obs[block, :, CircuitObs.MEAN_WIDTH, lane] = width[:, None] / DISTANCE_UNIT
        obs[block, :, CircuitObs.MEAN_BEND, lane] = (bend[:, None] * DISTANCE_UNIT).clip(
            0, MOST_BEND
        )
        self._drawn[block * LANES + lane], self.lap_scores[block * LANES + lane] = drawn, lap_score
