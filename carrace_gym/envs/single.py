"""The race as a Gymnasium env."""

from typing import Any, Unpack, cast

import gymnasium as gym
import numpy as np

from carrace_gym.envs.base import RaceEnvBase, env_config, metadata, spaces_of
from carrace_gym.envs.registration import WRAPPERS, IdLimit
from carrace_gym.rollout.episodes import Episodes, OpponentLike, Snapshot
from carrace_gym.sim.actions import ACTIONS
from carrace_gym.sim.arrays import Numbers, Observations
from carrace_gym.sim.circuits.circuit import Circuit
from carrace_gym.sim.config import RaceOptions, lists_options
from carrace_gym.sim.field.noise import NoiseLike
from carrace_gym.sim.rules import RewardName
from carrace_gym.validation.checks import whole_number


class CarRaceEnv(RaceEnvBase, gym.Env[Observations, Any]):
    """Drive through as many waypoints as you can, alone or against other cars. With a
    `circuit`, drive as far as you can between its walls.

    ## Action space
    `Discrete(9)`: 3 * drive + steer. Drive is 0 backward, 1 coast, 2 forward; steer is 0 left,
    1 straight, 2 right. With `actions="continuous"`, `Box(-1, 1, (2,))`: drive, from backward to
    forward, and steer, from left to right.

    ## Observation space
    28 float32 entries of about unit size, named by `carrace_gym.Obs`. `carrace_gym.Readings`
    gives them in the thesis's units. On a circuit there are 32, or 60 with 19 rangefinders: see
    `carrace_gym.CircuitObs` and `carrace_gym.CircuitReadings`. `road_points`, `nearest_cars` and
    `observe_physics` add entries at the end; `config.layout.entries` names them all.

    ## Rewards
    `dense` pays for each point in advance as the car closes on the waypoint, and takes back what
    is not earned, so a whole race's return is its score. `score`: 1 a waypoint. `margin`: also -1
    for each of the other car's. `shaped`: `score`, plus 1 for every 200 pixels gained on the
    current waypoint. On a circuit, the score rises by 1 for every 100 pixels of progress, and
    falls by `wall_penalty` for each contact with a wall. `dense` is there the same as `score`, and
    `shaped` takes another 0.1 for each step against a wall.

    ## Starting state
    At rest on the seat's starting place. The reset options `cars` and `waypoints` replace the
    cars' states and the random waypoints, for one race. On a circuit, the start is jittered, and
    the option `circuit` chooses one.

    ## Episode end
    Only `laps` and `end_on_crash` terminate a race. `gym.make` truncates it after
    `max_episode_steps`, by default 1000, or 700 on a circuit's ids.

    ## Arguments
    - `reward`: "dense", "score", "margin" or "shaped".
    - `opponent`: None, any agent, or a list of them from which each other seat draws at each race.
    - `render_mode`: None, "rgb_array" or "human".
    - Each field of `carrace_gym.RaceConfig`, such as `circuit`, `noise` and `seat`; or else a whole
      one as `config`, which also takes the place of the id's defaults.

    ## Version history
    - CarRaceCircuit-v1: touching a wall costs points.
    - v0: the first version. Until carrace-gym 0.3, its default reward was "score".
    """

    metadata = metadata()
    _counts_behaviour = False

    @lists_options
    def __init__(
        self,
        *,
        reward: RewardName = "dense",
        opponent: OpponentLike = None,
        render_mode: str | None = None,
        **options: Unpack[RaceOptions],
    ) -> None:
        if "max_episode_steps" in options:
            raise TypeError(
                "A TimeLimit ends this env's races: give max_episode_steps to gym.make."
            )
        config, counts = env_config(**options), self._counts_behaviour
        episodes = Episodes(config, 1, opponent, reward=reward, count_behaviour=counts)
        super().__init__(episodes, render_mode)
        self.observation_space, self.action_space = spaces_of(config.ground)
        self._time_limit: Any = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        """Begin the race of `seed`. `options` may have `cars`, `waypoints` and `circuit`."""
        episodes = self._episodes
        if seed is not None:
            seed = whole_number("seed", seed, least=0)
        try:
            episodes.reset(episodes.every_race, episodes.reset_seeds(seed), options or {})
        finally:
            self._set_clock()  # a refused reset leaves the old race running
        super().reset(seed=seed)
        self._show()
        return episodes.observe()[0][0], episodes.info()

    def step(self, action: Any) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        if type(action) is not int or not 0 <= action < ACTIONS:
            is_key = type(action) is np.int64 and 0 <= (key := int(action)) < ACTIONS
            action = key if is_key else self._episodes.ground.actions.checked(action)
        episodes = self._episodes
        if not episodes.started:
            self._running("step")
        result = episodes.step_one(action)
        if episodes.trails is not None:
            self._show()
        return result

    @property
    def cars(self) -> Numbers:
        """A copy, a row a car in order of seat: x, y, vx, vy, heading, spin."""
        return cast(Numbers, self._running("reading cars").cars()[0])

    @property
    def waypoints(self) -> Numbers:
        """A copy of the true (x, y) of the current waypoint, and of the next."""
        return cast(Numbers, self._running("reading waypoints").waypoints[0])

    @property
    def circuit(self) -> Circuit | None:
        """The circuit of the current race, or None in the open field."""
        return self._running("reading circuit").circuits[0]

    @property
    def physics(self) -> dict[str, float]:
        """The mass, drag, engine, brakes, grip and turning_radius of the current race."""
        return self._running("reading physics").physics_of(0)

    def set_opponent(self, opponent: OpponentLike) -> None:
        """Set the opponent, or a list to draw from, from the next race on."""
        self._episodes.set_opponent(opponent, self._episodes.every_race)

    def set_noise(self, noise: NoiseLike) -> None:
        """Set the sensor noise, from the next race on."""
        self._episodes.set_noise(noise, self._episodes.every_race)

    def restore(self, snapshot: Snapshot) -> tuple[Observations, dict[str, Any]]:
        """Go back to a snapshot. Returns what `reset` does."""
        self._restore(snapshot)
        self._set_clock()
        return self._episodes.observe()[0][0], self._episodes.info()

    def render(self) -> Any:
        return self._render(0)

    def close(self) -> None:
        self._viewer.close()

    def get_keys_to_action(self) -> dict[str, int]:
        """W, A, S and D for `gymnasium.utils.play`. No key at all coasts straight on."""
        chords = [drive + steer for drive in ("s", "", "w") for steer in ("a", "", "d")]
        return {chord: action for action, chord in enumerate(chords)}

    def _set_clock(self) -> None:
        if self._time_limit is not None:
            self._time_limit._elapsed_steps = int(self._episodes.steps[0])


def share_time_limit(env: Any) -> Any:
    """Tell the env of the `TimeLimit` that `gym.make` has put around it, the race's only clock.

    Frames show its limit, the dense reward settles at it, and `restore` rewinds it.
    """
    race = env.unwrapped
    race.spec.additional_wrappers = WRAPPERS  # for gym.make(env.spec)
    if isinstance(env, gym.wrappers.common.TimeLimit):
        config = race.spec.kwargs.get("config")
        if config and env._max_episode_steps != race._episodes.config.steps:
            env._max_episode_steps = env_config(
                config, max_episode_steps=env._max_episode_steps
            ).steps
        if race._episodes.config.laps and isinstance(env._max_episode_steps, IdLimit):
            env._max_episode_steps = race._episodes.config.steps
        race._time_limit, race._episodes.step_limit = env, env._max_episode_steps
    return env
