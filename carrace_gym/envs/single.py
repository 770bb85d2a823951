"""The race as a Gymnasium env."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from carrace_gym.envs import spaces
from carrace_gym.envs.base import RaceShell, metadata
from carrace_gym.envs.clock import Clock, own_clock
from carrace_gym.rollout.episodes import OpponentLike, Races, Snapshot
from carrace_gym.sim.actions import ACTIONS, checked_action
from carrace_gym.sim.circuits.circuit import Circuit
from carrace_gym.sim.circuits.loading import CircuitsLike
from carrace_gym.sim.config import RaceConfig, Seat
from carrace_gym.sim.field.noise import NoiseLike
from carrace_gym.sim.field.tracks import WaypointsLike
from carrace_gym.sim.kernels import Observations, step_one
from carrace_gym.sim.state import OWN
from carrace_gym.validation.checks import whole_number


class CarRaceEnv(RaceShell, gym.Env[Observations, np.int64]):
    """Drive through as many waypoints as you can, alone or against another car. With a
    `circuit`, drive as far as you can between its walls.

    ## Action space
    `Discrete(9)`: 3 * drive + steer. Drive is 0 backward, 1 coast, 2 forward; steer is 0 left,
    1 straight, 2 right.

    ## Observation space
    28 float32 entries of about unit size, named by `carrace_gym.Obs`. `carrace_gym.Readings`
    gives them in the thesis's units. On a circuit there are 32, or 60 with 19 rangefinders: see
    `carrace_gym.CircuitObs` and `carrace_gym.CircuitReadings`.

    ## Rewards
    `dense` pays for each point in advance as the car closes on the waypoint, and takes back what
    is not earned, so a whole race's return is its score. `score`: 1 a waypoint. `margin`: also -1
    for each of the other car's. `shaped`: `score`, plus 1 for every 200 pixels gained on the
    current waypoint. On a circuit, the score rises by 1 for every 100 pixels of progress, `dense`
    is the same as `score`, and `shaped` takes 0.1 for each step against a wall.

    ## Starting state
    At rest on the seat's starting place. The reset options `cars` and `waypoints` replace the
    cars' states and the random waypoints, for one race. On a circuit, the start is jittered.

    ## Episode end
    A race never terminates. `gym.make` truncates it after `max_episode_steps`, by default 1000,
    or 700 for `CarRaceCircuit-v0`.

    ## Arguments
    - `rules`: "cec2007" or "ring".
    - `reward`: "dense", "score", "margin" or "shaped".
    - `opponent`: None, any agent, or a list of them to draw from at each race.
    - `seat`: the learner's starting place: 0, 1 or "random".
    - `noise`: None, a `Noise`, a dict of its fields or a vector of 8. On a circuit, a deviation.
    - `waypoints`: rows of (x, y), or a CSV file, for every race, in place of random waypoints.
    - `next_waypoint_visible`: False hides the waypoint after the current one.
    - `reaction_delay`: the steps before an action takes effect.
    - `key_hold`: the fewest steps for which the pedals, or the wheel, stay as they are.
    - `circuit`: a name, "generated-SEED", a centre-line CSV file, or a list to draw from.
    - `rangefinders`: 5 or 19, on a circuit.

    ## Version history
    - v0: the first version. Until carrace-gym 0.3, its default reward was "score".
    """

    metadata = metadata()
    _counts_behaviour = False

    def __init__(
        self,
        *,
        rules: str = "cec2007",
        reward: str = "dense",
        opponent: OpponentLike = None,
        seat: Seat = 0,
        noise: NoiseLike = None,
        waypoints: WaypointsLike = None,
        next_waypoint_visible: bool = True,
        reaction_delay: int = 0,
        key_hold: int = 1,
        circuit: CircuitsLike = None,
        rangefinders: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        config = RaceConfig(
            rules=rules,
            seat=seat,
            noise=noise,
            waypoints=waypoints,
            circuit=circuit,
            rangefinders=rangefinders,
            next_waypoint_visible=next_waypoint_visible,
            reaction_delay=reaction_delay,
            key_hold=key_hold,
        )
        races = Races(1, config, reward, opponent, count_behaviour=self._counts_behaviour)
        super().__init__(races, render_mode)
        self.metadata = dict(self.metadata)
        self.observation_space = spaces.observation_space(config.layout)
        self.action_space = spaces.action_space()
        self._clock: Clock | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        races = self._races
        if seed is not None:
            seed = whole_number("seed", seed, least=0)
        seeds = races.reset_seeds(seed)
        self._clock = own_clock(self) or self._clock
        races.batch.step_limit = self._clock.limit if self._clock else None
        try:
            races.start(races.everyone, seeds, options or {})
        finally:
            self._set_clock()  # a refused reset leaves the old race running
        super().reset(seed=seed)
        self._show()
        return self._observe()

    def step(self, action: Any) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        if type(action) is np.int64:
            action = int(action)
        if type(action) is not int or not 0 <= action < ACTIONS:
            action = checked_action(action)
        races = self._races
        if not races.started:
            self._need_reset("step")
        batch, rivals = races.batch, races.rivals
        if rivals.needs_python:
            rivals.act()
        observation = np.empty(batch.width, np.float32)
        reward, score, rival = step_one(
            batch.blocks, rivals.table, batch.geometry, action, observation
        )
        if races.trails is not None:
            self._show()
        info = {"score": score, "opponent_score": rival}
        if batch.game.circuits:
            info["laps"] = batch.laps(0, score)
        return observation, reward, False, False, info

    @property
    def cars(self) -> NDArray[np.float64]:
        """A copy, a row a car in order of seat: x, y, vx, vy, heading, spin."""
        self._need_reset("reading cars")
        rows: NDArray[np.float64] = self._races.batch.cars()[0]
        return rows

    @property
    def waypoints(self) -> NDArray[np.float64]:
        """A copy of the true (x, y) of the current waypoint, and of the next."""
        self._need_reset("reading waypoints")
        rows: NDArray[np.float64] = self._races.batch.waypoints()[0]
        return rows

    @property
    def circuit(self) -> Circuit | None:
        """That of the current race."""
        self._need_reset("reading circuit")
        return self._races.batch.circuit(0)

    def set_opponent(self, opponent: OpponentLike) -> None:
        """Takes effect from the next race."""
        self._races.set_opponent(opponent, self._races.everyone)

    def set_noise(self, noise: NoiseLike) -> None:
        """Takes effect from the next race."""
        self._races.set_noise(noise, self._races.everyone)

    def restore(self, snapshot: Snapshot) -> tuple[Observations, dict[str, Any]]:
        """Go back to a snapshot. Returns what `reset` does."""
        self._restore(snapshot)
        self._set_clock()
        return self._observe()

    def render(self) -> Any:
        return self._render(0)

    def close(self) -> None:
        self._viewer.close()

    def get_keys_to_action(self) -> dict[str, int]:
        """W, A, S and D for `gymnasium.utils.play`. No key at all coasts straight on."""
        chords = [drive + steer for drive in ("s", "", "w") for steer in ("a", "", "d")]
        return {chord: action for action, chord in enumerate(chords)}

    def _observe(self) -> tuple[Observations, dict[str, Any]]:
        return self._races.batch.report(OWN)[0][0], self._first_info(OWN)

    def _set_clock(self) -> None:
        if self._clock is not None:
            self._clock.set(int(self._races.batch.column("steps")[0]))
