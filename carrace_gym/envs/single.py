"""The race as a Gymnasium env."""

from typing import Any, Unpack, cast

import gymnasium as gym

from carrace_gym.envs.base import BY_PRESET, OneRaceEnv, episodes_of, metadata, spaces_of
from carrace_gym.rollout.episodes import OpponentLike
from carrace_gym.rollout.snapshots import Snapshot
from carrace_gym.sim.car.actions import ACTIONS
from carrace_gym.sim.config import RaceOptions, lists_options
from carrace_gym.sim.presets import DEFAULT_ENV
from carrace_gym.sim.state.arrays import Numbers, Observations
from carrace_gym.validation.checks import whole_number


class CarRaceEnv(OneRaceEnv, gym.Env[Observations, Any]):
    """Drive through as many waypoints as you can, alone or against other cars. With a
    `circuit`, drive as far as you can between its walls.

    ## Action space
    `Discrete(9)`: 3 * drive + steer. Drive is 0 backward, 1 coast, 2 forward; steer is 0 left,
    1 straight, 2 right. With `actions="continuous"`, `Box(-1, 1, (2,))`: drive, from backward to
    forward, and steer, from left to right.

    ## Observation space
    28 float32 entries of about unit size, named by `carrace_gym.Obs`. `carrace_gym.Readings`
    gives them in the thesis's units. CarRaceCircuit-v2 has 69, and its earlier versions 32: see
    `carrace_gym.CircuitObs`. `road_points`, `nearest_cars`, `observe_physics` and
    `observe` add entries at the end; `config.layout.entries` names them all. With `pixels`, as in
    CarRacePixels-v0, it is a uint8 frame of shape (64, 64, 3), centred on the car.

    ## Rewards
    `dense`, the default, is 1 for each waypoint, plus shaping for nearing it and for the speed
    toward it, less 0.05 for a step of coasting. `score` is the points alone. On a circuit both are
    1 for every 100 pixels of progress, less `wall_penalty` for each contact with a wall. Any
    function of a car's readings before and after the step is a `reward` too.

    ## Starting state
    At rest on the seat's starting place. The reset options `cars` and `waypoints` replace the
    cars' states and the random waypoints, for one race. On a circuit, the start is jittered, and
    the option `circuit` chooses one.

    ## Episode end
    `laps`, `end_on_crash` and `end_when` terminate a race. The env truncates it after
    `max_episode_steps`, by default 1000, or 700 on a circuit.

    ## Arguments
    - `opponent`: None, any agent, or a list of them from which each other seat draws at each race.
    - `render_mode`: None, "rgb_array" or "human".
    - Each field of `carrace_gym.RaceConfig`, such as `reward`, `circuit` and `noise`. They change
      the id's defaults, which are its `preset`, or else a whole `config`.

    ## Version history
    - CarRaceCircuit-v2: it observes nine road points and two cars, and its reward is "lapping".
    - CarRaceCircuit-v1: touching a wall costs points.
    - v0: the first version. Until carrace-gym 0.3, its default reward was "score".
    """

    metadata = metadata()
    _counts_behaviour = False

    @lists_options
    def __init__(
        self,
        *,
        opponent: OpponentLike = BY_PRESET,
        render_mode: str | None = None,
        preset: str = DEFAULT_ENV,
        **options: Unpack[RaceOptions],
    ) -> None:
        episodes = episodes_of(1, preset, opponent, options, count_behaviour=self._counts_behaviour)
        super().__init__(episodes, render_mode)
        self.observation_space, self.action_space = spaces_of(self.config)
        self._plain = self.config.ground.actions.plain

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        """Begin the race of `seed`. `options` may have `cars`, `waypoints` and `circuit`."""
        seed = None if seed is None else whole_number("seed", seed, least=0)
        episodes = self._episodes
        episodes.reset(seed, options)
        if seed is not None:
            super().reset(seed=seed)
        if episodes.trails is not None:
            self._show()
        observation, _, _, _, info = episodes.read_car(0)
        return observation, info

    def step(self, action: Any) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        episodes = self._episodes
        if type(action) is not int or not 0 <= action < ACTIONS:
            action = self._plain(action)
        if not episodes.started:
            self._running("step")
        result = episodes.step_one(action)
        if episodes.trails is not None:
            self._show()
        return result

    @property
    def waypoints(self) -> Numbers:
        """A copy of the true (x, y) of the current waypoint, and of the next."""
        return cast(Numbers, self._running("reading waypoints").waypoints[0])

    @property
    def circuit(self) -> Any:
        """The `Circuit` of the current race, or None in the open field."""
        return self._of_the_race("circuit", lambda races: races.circuits[0])

    def set_opponent(self, opponent: OpponentLike) -> None:
        """Set the opponent, or a list to draw from, from the next race on."""
        self._episodes.set_opponent(opponent, self._episodes.every_race)

    def restore(self, snapshot: Snapshot) -> tuple[Observations, dict[str, Any]]:
        """Go back to a snapshot. Returns what `reset` does."""
        self._restore(snapshot)
        observation, _, _, _, info = self._episodes.read_car(0)
        return observation, info

    def get_keys_to_action(self) -> dict[str, int]:
        """W, A, S and D for `gymnasium.utils.play`. No key at all coasts straight on."""
        chords = [drive + steer for drive in ("s", "", "w") for steer in ("a", "", "d")]
        return {chord: action for action, chord in enumerate(chords)}


def share_time_limit(env: Any) -> Any:
    """Specs in stored Minari datasets name this as a wrapper."""
    return env
