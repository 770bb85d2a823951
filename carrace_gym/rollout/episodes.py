"""The one owner of an episode: its clock, its frame skip, its endings and its autoreset.

The Gymnasium, Stable-Baselines3 and PettingZoo envs, and `fast-ppo`, only call it.
"""

import copy
import functools
import itertools
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.compatibility import suited_to
from carrace_gym.agents.interface import Agent, AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.agents.python.adapters import PythonAgent
from carrace_gym.rollout.drivers import Lineup
from carrace_gym.rollout.rollout import Rollout
from carrace_gym.runtime.threads import ThreadTeam
from carrace_gym.sim.batch import NEVER
from carrace_gym.sim.car.actions import BY_STICKS, DRIVE, KEYS, STEER, STICKS, Action
from carrace_gym.sim.car.physics import Physics
from carrace_gym.sim.config import MOST_STEPS, SCALAR_OPTIONS, RaceConfig
from carrace_gym.sim.functions.records import REWARD, CarFunction
from carrace_gym.sim.pixels.frames import Frames, Pixels
from carrace_gym.sim.state.arrays import (
    TERMINATED,
    TRUNCATED,
    Flags,
    Integers,
    Numbers,
    Observations,
    Report,
)
from carrace_gym.sim.state.blocks import OPPONENT, OWN
from carrace_gym.sim.state.seeds import Purpose, consecutive_seeds, following_seeds, race_seeds
from carrace_gym.sim.state.streams import Streams, Topic, hashed, numbered
from carrace_gym.sim.tracks import load_track
from carrace_gym.validation.checks import unknown

OpponentLike: TypeAlias = AgentLike | Sequence[AgentLike | None] | None
Pool: TypeAlias = tuple[Agent | None, ...]

VectorStep: TypeAlias = tuple[Observations, Numbers, Flags, Flags, dict[str, Any]]

CHANGEABLE = ("reward", "noise", "physics", "circuit", "wall_penalty")
_FIXED_OPTIONS = (
    "circuit",
    "rules",
    "actions",
    "physics",
    "laps",
    "pixels",
    *SCALAR_OPTIONS,
)
_FLOAT32 = np.dtype(np.float32)  # so that a step need not make it
RESET_OPTIONS = ("waypoints", "cars", "circuit")


def load_pool(opponent: OpponentLike) -> Pool:
    members: Any = opponent if isinstance(opponent, list | tuple) else [opponent]
    if not members:
        raise ValueError("An opponent pool needs at least one member; None means racing alone.")
    return tuple(None if member is None else load_agent(member) for member in members)


def draw_opponents(pools: Sequence[Pool], seeds: Streams, config: RaceConfig) -> list[Lineup]:
    """Each of a race's other cars draws its own from the race's pool."""
    if len(set(map(id, pools))) == 1 and len(pools[0]) == 1:
        return [pools[0][0]] * len(pools)

    def drawn_for(car: int) -> list[Any]:
        draws = hashed(seeds, numbered(Topic.OPPONENT, car)).tolist()
        return [pool[draw % len(pool)] for pool, draw in zip(pools, draws, strict=True)]

    if config.num_cars == 2:
        return drawn_for(0)
    return list(zip(*map(drawn_for, range(config.num_cars - 1)), strict=True))


def endings(report: Report) -> Flags:
    return cast(Flags, report[4][TERMINATED] | report[4][TRUNCATED])


class Episodes(Rollout):
    """Race after race. Changes of opponent, noise, physics and circuit wait for each next start.

    `ended` says which races have ended and not begun again, or is None if none has. An `autoreset`
    is "NextStep" or "SameStep", as in Gymnasium.
    """

    def __init__(
        self,
        config: RaceConfig,
        count: int,
        opponent: OpponentLike,
        autoreset: str = "Disabled",
        team: ThreadTeam | None = None,
        **options: Any,
    ) -> None:
        pool, sensed = load_pool(opponent), config
        if config.frames:
            config.frames.check_room(count * (config.num_cars if options.get("equal_terms") else 1))
        if any(each is not None for each in pool):
            sensed = suited_to(config, pool).changed(actions=config.actions)
        fits = sensed.ground.layout.begins_with(config.ground.layout)
        super().__init__(config, count, has_reward=True, sensed=sensed if fits else None, **options)
        if opponent is None and config.num_cars > 2 and not self.equal_terms:
            raise ValueError(
                f"num_cars={config.num_cars} needs an opponent, or a list of them, for the other "
                "seats. To leave them empty until set_opponent, give opponent=[None]."
            )
        self.autoreset, self.team, self._opponents = autoreset, team, self.drivers[OPPONENT]
        self.pixels = config.frames
        self.painters: ThreadTeam | None = None  # who draw them
        self._last_frames: dict[int, Frames] = {}  # by row: of episodes that ended in this step
        self.started = self.seeded = False  # the second: whether the user has ever given a seed
        self.ended: Flags | None = None
        self.earlier_progress: list[float] = []  # for the env whose reward spans several races
        self.length: int | None = config.max_episode_steps  # in the learner's steps
        self._by_sticks = np.full(count * (self.ground.actions is STICKS), BY_STICKS)
        self.set_opponent(pool, self.every_race)
        self.opponent = opponent
        self.set_noise(OWN, self.every_race, self.ground.noise_rows(config.noise, count))

    def _plan_steps(self) -> None:
        """Work out once what each step would otherwise have to ask."""
        self._is_fused = self.learners == 1 and not self.hooks.in_python
        self._is_simple = (
            not self.hooks.in_python and self.config.frame_skip == 1 and not self._behaviour.size
        )
        self._has_users_code = bool(self.hooks.users_compiled or self._opponents.users_compiled)
        # Otherwise the actions are checked before any race, or any opponent's memory, moves on.
        has_keys_alone = self.ground.actions is KEYS and not self._opponents.needs_python
        self._is_direct = (
            self._is_simple and self._is_fused and has_keys_alone and self.team is None
        )

    def set_length(self, steps: int | None) -> None:
        """None means that no race is truncated."""
        self.length, last_step = steps, min((steps or NEVER) * self.config.frame_skip, NEVER)
        if steps and steps <= MOST_STEPS:
            self.config = self.config.changed(max_episode_steps=steps)
            last_step = self.config.steps
        self._blocks["setup"]["last_step"] = last_step

    def set_opponent(self, opponent: OpponentLike, races: Integers) -> None:
        pool, opponents = load_pool(opponent), self._opponents
        pool_of = self._pool_of.copy()
        pool_of[races] = len(self._pools)
        in_use, pool_of[:] = np.unique(pool_of, return_inverse=True)
        pools = [
            own[1 : 1 + own[0]].tolist() for own in self._pools[in_use[in_use < len(self._pools)]]
        ]
        kept = itertools.chain(np.unique(opponents.rows_in_use(self)).tolist(), *pools)
        pools.append(opponents.enrol(self, pool, kept).tolist())
        longest = max(map(len, pools))
        self._pools = np.array([[len(own), *own, *[0] * (longest - len(own))] for own in pools])
        self._pool_of = pool_of
        self.opponent = opponent  # as it was last given
        self._plan_steps()

    def change(self, **options: Any) -> None:
        """Give some of `CHANGEABLE` new values, in every race."""
        for name in options.keys() - set(CHANGEABLE):
            raise ValueError(
                f"{name} is fixed once an env is made. What can be changed: opponent, "
                f"{', '.join(CHANGEABLE)}."
            )
        config, earlier, blocks = self.config.changed(**options), self.config, self._blocks
        if bool(config.circuits) != bool(earlier.circuits):
            raise ValueError("An env cannot move between the open field and circuits.")
        if "noise" in options:
            self.set_noise(OWN, self.every_race, self.ground.noise_rows(config.noise, self.count))
        if "reward" in options:
            self.hooks.set(REWARD, config.function(REWARD), config.layout)
            self.link()
            self._plan_steps()
            if self.started:  # the new function needs the state before its first step
                self._start(np.zeros(self.count, np.bool_), anew=True)
        if "physics" in options:
            blocks["setup"]["physics"] = cast(Physics, config.physics or Physics()).ranges
            self.need("sticks", "physics")
        if config.circuits != earlier.circuits:
            self.ground = self.ground.with_pool(blocks, config.circuits)
            self._geometry = self.ground.geometry(self._tracks)
        self.config, blocks["setup"]["wall_penalty"] = config, config.wall_penalty
        if self.length == earlier.max_episode_steps:  # a race of laps follows its circuits
            self.length, blocks["setup"]["last_step"] = config.max_episode_steps, config.steps

    def set_reward_settings(self, reward: CarFunction) -> None:
        """A quick `change`, for the same function."""
        self.hooks.by_role[REWARD].set_settings(reward)

    def reset(self, seed: Any, options: Mapping[str, Any], races: Integers | None = None) -> None:
        """Begin all races or some, with the `options` of an env's `reset`.

        `seed` is that of the first, or None, or a list with one of those for each race. Until one
        is given, each race's is fresh, so that copies part ways.
        """
        for name in options.keys() - set(RESET_OPTIONS):
            raise unknown("reset option", name, RESET_OPTIONS)
        races, seeds = self.every_race if races is None else races, self._seeds(seed)
        track, cars, circuit = map(options.get, RESET_OPTIONS)
        seeds = None if seeds is None else seeds[races]
        if self._has_users_code and len(races) == self.count:
            self.link()
        self.set_up(races, seeds, track=load_track(track), cars=cars, circuit=circuit)
        self._opponents.follow_start(self, of_all=len(races) == self.count)
        self.started = True
        if self.ended is not None:
            self.ended[races] = False
            self.ended = self.ended if self.ended.any() else None

    def _seeds(self, seed: Any) -> Streams | None:
        if isinstance(seed, list | tuple | np.ndarray):
            if len(seed) != self.count:
                raise ValueError(f"Give one seed, or {self.count}, one an env; not {len(seed)}.")
            seeds = self._seeds(None)
            seeds = following_seeds(self.seeds) if seeds is None else seeds
            for race in (race for race, own in enumerate(seed) if own is not None):
                seeds[race], self.seeded = consecutive_seeds(seed[race], 1)[0], True
            return seeds
        if seed is not None:
            seeds, self.seeded = consecutive_seeds(seed, self.count), True
            return seeds
        if self.seeded and self.started:
            return None
        return race_seeds(secrets.randbits(64), self.count, Purpose.TRAINING)

    def step_one(self, action: Action) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        """Step a batch of one, with car 0's checked action: what an env's `step` returns."""
        if not self._is_simple:
            report = self._frames(self.ground.actions.checked_batch([action], 1))[0]
            return self.step_result(report, 0)
        opponents = self._opponents
        if opponents.needs_python:
            opponents.ask_python_agents(self)
        drive = steer = 0.0
        if type(action) is not int:
            (drive, steer), action = action, BY_STICKS
        observation = np.empty(self._width, _FLOAT32)
        reward, terminated, truncated, fault, standing = self._kernels.step_one(
            self._blocks, opponents.table, self._geometry, action, drive, steer, observation
        )
        if fault:
            raise self.hooks.fault(self._blocks)
        return observation, reward, terminated, truncated, self.ground.rules.step_info(standing)

    def step_cars(self, actions: Sequence[Action]) -> list[tuple[Any, ...]]:
        """The same with a checked action for each learner's car, and a result for each."""
        if not self._is_simple:
            rows = [self.ground.actions.checked(action) for action in actions]
            report = self._frames(np.array(rows))[0]
            return [self.step_result(report, car) for car in range(self.learners)]
        keys, sticks = self._first_lane
        for car, action in enumerate(actions):
            if type(action) is not int:
                (sticks[car, DRIVE], sticks[car, STEER]), action = action, BY_STICKS
            keys[car] = action
        return [self.step_one(actions[OWN]), *map(self.read_car, range(1, self.learners))]

    def read_car(self, car: int) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        """What `step_one` gives, for a car of a batch of one as it stands."""
        if self.hooks.in_python:
            return self.step_result(self.report(range(car, car + 1)), 0)
        observation = np.empty(self._width, _FLOAT32)
        reward, terminated, truncated, fault, standing = self._kernels.read_car(
            self._blocks, car, observation
        )
        if fault:
            raise self.hooks.fault(self._blocks)
        return observation, reward, terminated, truncated, self.ground.rules.step_info(standing)

    @functools.cached_property
    def _first_lane(self) -> tuple[Any, Any]:
        """Each car's key and sticks in the first race. A memoryview is quicker to write to."""
        buffers = self._blocks["buffers"][0]
        return buffers["action"][:, 0].data, buffers["sticks"][..., 0].data

    def __getstate__(self) -> dict[str, Any]:
        return {k: each for k, each in super().__getstate__().items() if k != "_first_lane"}

    def step_result(
        self, report: Report, row: int
    ) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        """One row of a report, in plain types."""
        observations, rewards, *by_name = report
        scores, counts, flags = (each[:, row].tolist() for each in by_name)
        info = dict(zip(self.ground.info_names.all, (*scores, *counts, *flags), strict=False))
        return observations[row], rewards.item(row), flags[TERMINATED], flags[TRUNCATED], info

    def step_all(self, actions: Any) -> tuple[Report, Report | None]:
        """Step with an action for each learner's car, car after car.

        If a race has ended and begun again in this step, the second report is that of its end.
        """
        waiting, rows = self.ended, self.count * self.learners
        if self._is_direct and waiting is None:
            keys, report = KEYS.as_array(actions, rows), self._new_report(rows)
            shared = self._blocks, self._opponents.table, self._geometry
            if (ends := self._kernels.step_all(*shared, keys, *report)) < 0:
                # The kernel has checked the range; this names the entry.
                KEYS.checked_batch(keys, rows)
                raise self.hooks.fault(self._blocks)
        elif waiting is not None and waiting.all():
            self.ground.actions.checked_batch(actions, rows)
            report, ends = self._new_report(rows), 1
        else:
            report, ends = self._frames(self.ground.actions.checked_batch(actions, rows))
        if not ends:
            return report, None
        if waiting is not None and self.autoreset == "NextStep":
            self._restart(waiting, report)
            self._last_frames = {k: v for k, v in self._last_frames.items() if not waiting[k]}
        ended: Any = endings(report).reshape(self.learners, -1).all(axis=0)
        self.ended = ended if ended.any() else None
        if self.ended is None or self.autoreset != "SameStep":
            return report, None
        self._keep_last_frames(report)
        final, self.ended = cast(Report, tuple(each.copy() for each in cast(Any, report))), None
        self._restart(ended, report)
        report[1][:], report[4][TERMINATED:] = final[1], final[4][TERMINATED:]
        return report, final

    def _keep_last_frames(self, report: Report) -> None:
        """Before the cars of episodes that have ended move on, or begin again."""
        if self.pixels:
            ended = endings(report)
            races = ended.reshape(self.learners, -1).any(axis=0)
            frames = self.frames(self.pixels, range(self.learners), np.asarray(races))
            for row in np.flatnonzero(ended).tolist():
                self._last_frames.setdefault(row, frames[row])

    def shown(self, sensors: Observations, has_final: bool = False) -> tuple[Any, dict[int, Any]]:
        """With pixels, after a step or a reset: the learners' observations. If the step `has_final`
        ones, because their races have begun again, then also those frames, by row."""
        pixels, last, self._last_frames = cast(Pixels, self.pixels), self._last_frames, {}
        frames = self.frames(pixels, range(self.learners), team=self.painters)
        for row, frame in () if has_final else last.items():
            frames[row] = frame
        return pixels.observation(frames, sensors), last

    def _restart(self, ended: Flags, report: Report) -> None:
        races = np.flatnonzero(ended)
        self.set_up(races, None)
        if self.after_restart:
            self.after_restart(races)
        self._opponents.follow_start(self, of_all=len(races) == self.count)
        self.report(range(self.learners), ended, report)
        report[1].reshape(self.learners, -1)[:, races] = 0

    after_restart: Callable[[Integers], object] | None = None  # it may `reset` those races again

    def _frames(self, actions: NDArray[Any]) -> tuple[Report, int]:
        """Repeat checked actions. A car's step is cut short by the end of its episode."""
        report, ends = self._frame(actions)
        for _ in range(self.config.frame_skip - 1):
            if ends == len(actions):
                break
            if ends:
                self._keep_last_frames(report)
            earlier, had_ends, (report, ends) = report, ends, self._frame(actions)
            report[1][:] += earlier[1]
            if had_ends:
                ended = endings(earlier)
                report[0][ended] = earlier[0][ended]
                for later, first in zip(report[1:], earlier[1:], strict=True):
                    later[..., ended] = first[..., ended]
        return report, ends

    def _frame(self, actions: NDArray[Any]) -> tuple[Report, int]:
        """Also returns how many cars' episodes have ended."""
        opponents = self._opponents
        if opponents.needs_python:
            opponents.ask_python_agents(self)
        if not self._is_fused:
            for car, own in enumerate(np.split(actions, self.learners)):
                self.set_actions(car, self.every_race, own)
            self.advance((self.drivers[OWN].table, opponents.table))
            report = self.report(range(self.learners))
            return report, int(endings(report).sum())
        if actions.ndim == 2:
            self.set_actions(OWN, self.every_race, actions)
            actions = self._by_sticks
        report, step = self._new_report(self.count), self._kernels.step_all
        if self.team is None:
            ends = step(self._blocks, opponents.table, self._geometry, actions, *report)
        else:
            ends = self._on_threads(self.team, opponents.table, self._geometry, actions, *report)
        self._checked(ends)
        if self._behaviour.size:
            self._kernels.count_behaviour(self._blocks, self._behaviour)
        return report, ends

    def _on_threads(self, team: ThreadTeam, *arguments: Any) -> int:
        parts: list[int] = []

        def step(first: int, stop: int) -> None:
            parts.append(self._kernels.step_all(self._blocks[first:stop], *arguments))

        team.share(step, len(self._blocks))
        return min(parts) if min(parts) < 0 else sum(parts)

    def fixed_settings(self) -> dict[str, Any]:
        """What no reset changes, and so what a snapshot must share with an env."""
        fixed = {name: getattr(self.config, name) for name in _FIXED_OPTIONS}
        return fixed | {
            "observe": str(self.config.observe),
            "end_when": str(self.config.end_when),
            "rangefinders": self.ground.layout.rangefinders,
            "sensors": self.ground.layout.name,
            "num_envs": self.count,
            "reward": "a vector" if len(self.behaviour) else str(self.config.function(REWARD)),
            "learning cars": self.ground.num_cars if self.equal_terms else 1,
        }

    def copy(self) -> Self:
        """An independent copy, with the opponents' memory, that shares the agents themselves."""
        agents = self._opponents.members
        shared = [*agents, *(each.code for each in agents if isinstance(each, PythonAgent))]
        return copy.deepcopy(
            self, {id(each): each for each in (*shared, self.opponent, self.config, self.ground)}
        )


@dataclass(frozen=True)
class Snapshot:
    """An env's state at one moment. It can be restored any number of times."""

    episodes: Episodes

    def in_place_of(self, current: Episodes) -> Episodes:
        theirs, ours = self.episodes.fixed_settings(), current.fixed_settings()
        for name in (name for name in ours if ours[name] != theirs[name]):
            raise ValueError(
                f"This snapshot is of an env with {name}={theirs[name]!r}, and this env has "
                f"{name}={ours[name]!r}."
            )
        episodes = self.episodes.copy()
        episodes.set_length(current.length)
        episodes.autoreset, episodes.team = current.autoreset, current.team
        episodes.painters = current.painters
        episodes._plan_steps()
        ended = (episodes.steps >= episodes.last_step) | episodes.over
        episodes.ended = ended if ended.any() else None
        if current.trails is None:
            episodes.trails = None
        else:
            episodes.record_trails()
        return episodes
