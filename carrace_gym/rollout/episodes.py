"""The one owner of an episode: its clock, its frame skip, its endings and its autoreset.

The Gymnasium, Stable-Baselines3 and PettingZoo envs, and `fast-ppo`, only call it.
"""

import copy
import functools
import itertools
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, TypeAlias, cast

import numpy as np

from carrace_gym.rollout.drivers import Lineup
from carrace_gym.rollout.rollout import Rollout
from carrace_gym.sim.batch import NEVER
from carrace_gym.sim.car.actions import BY_STICKS, DRIVE, KEYS, STEER, Action
from carrace_gym.sim.car.physics import Physics
from carrace_gym.sim.config import MOST_STEPS, SCALAR_OPTIONS, RaceConfig
from carrace_gym.sim.engine.kernels import WRONG_ACTION
from carrace_gym.sim.functions.records import REWARD, CarFunction
from carrace_gym.sim.state.arrays import Flags, Integers, Observations
from carrace_gym.sim.state.blocks import OPPONENT, OWN, Blocks
from carrace_gym.sim.state.report import FILLED_IN, TERMINATED, TRUNCATED, Report
from carrace_gym.sim.state.seeds import Purpose, consecutive_seeds, following_seeds, race_seeds
from carrace_gym.sim.state.streams import Streams, Topic, hashed, numbered
from carrace_gym.sim.tracks import load_track
from carrace_gym.validation.checks import unknown

if TYPE_CHECKING:
    from carrace_gym.agents.interface import Agent, AgentLike
else:  # the code for agents is imported only by a race that has one
    Agent = AgentLike = Any

OpponentLike: TypeAlias = AgentLike | Sequence[AgentLike | None] | None
Pool: TypeAlias = tuple[Agent | None, ...]
# As Gymnasium has it: the observation, the reward, terminated, truncated and the info.
Step: TypeAlias = tuple[Any, Any, Any, Any, dict[str, Any]]

CHANGEABLE = ("reward", "noise", "physics", "circuit", "wall_penalty")
RESET_OPTIONS = ("waypoints", "cars", "circuit")
_FIXED_OPTIONS = ("circuit", "rules", "actions", "physics", "laps", "pixels", *SCALAR_OPTIONS)
_FLOAT32 = np.dtype(np.float32)  # so that a step need not make it


def load_pool(opponent: OpponentLike) -> Pool:
    members: Any = opponent if isinstance(opponent, list | tuple) else [opponent]
    if not members:
        raise ValueError("An opponent pool needs at least one member; None means racing alone.")
    if all(member is None for member in members):
        return tuple(members)
    from carrace_gym.agents.loading import load_agent

    return tuple(None if member is None else load_agent(member) for member in members)


def _sensed_for(pool: Pool, config: RaceConfig) -> RaceConfig:
    """The config, with any further entries that the opponents need after the learner's own."""
    if all(member is None for member in pool):
        return config
    from carrace_gym.agents.compatibility import suited_to

    sensed = suited_to(config, pool).changed(actions=config.actions)
    return sensed if sensed.ground.layout.begins_with(config.ground.layout) else config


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


@dataclass(frozen=True)
class Ends:
    """The entries of a report whose races ended and began again in one step, and how they ended."""

    entries: Integers
    report: Report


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
        **options: Any,
    ) -> None:
        pool = load_pool(opponent)
        self.pixels = config.frames
        if self.pixels:
            self.pixels.check_room(count * (config.num_cars if options.get("equal_terms") else 1))
        sensed = _sensed_for(pool, config)
        super().__init__(config, count, has_reward=True, sensed=sensed, **options)
        if opponent is None and config.num_cars > 2 and not self.equal_terms:
            raise ValueError(
                f"num_cars={config.num_cars} needs an opponent, or a list of them, for the other "
                "seats. To leave them empty until set_opponent, give opponent=[None]."
            )
        self.autoreset = autoreset
        self.started = False
        self.seeded = False  # whether the user has ever given a seed
        self.ended: Flags | None = None
        self.earlier_progress: list[float] = []  # for the env whose reward spans several races
        self.length: int | None = config.max_episode_steps  # in the learner's steps
        self._opponents = self.drivers[OPPONENT]
        self._learning_cars = range(self.learners)
        self._entries = count * self.learners  # of a report
        self._info_names = self.ground.info_names.all
        self._by_keys = self.ground.actions is KEYS
        self.set_opponent(pool, self.every_race)
        self.opponent = opponent
        self.set_noise(OWN, self.every_race, self.ground.noise_rows(config.noise, count))

    def _plan_steps(self) -> None:
        """Work out once what each step would otherwise have to ask."""
        opponents = self._opponents
        is_needed_between_frames = bool(opponents.in_python or self.pixels)
        self._needs_python_in_a_step = bool(
            self.hooks.in_python
            or self._behaviour.size
            or (is_needed_between_frames and self.config.frame_skip > 1)
        )
        # The kernel `step_one` cannot end the episodes of several cars apart.
        several_skip = self.learners > 1 and self.config.frame_skip > 1
        self._needs_a_report = self._needs_python_in_a_step or several_skip
        self._has_users_code = bool(self.hooks.users_compiled) or any(
            entrant.is_users_compiled for entrant in opponents.entrants.values()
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
        if fixed := options.keys() - set(CHANGEABLE):
            raise ValueError(
                f"{min(fixed)} is fixed once an env is made. What can be changed: opponent, "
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
        if strange := options.keys() - set(RESET_OPTIONS):
            raise unknown("reset option", min(strange, key=str), RESET_OPTIONS)
        races = self.every_race if races is None else races
        seeds = self._seeds(seed)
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

    def step_one(self, action: Action) -> Step:
        """Step a batch of one, with its first car's checked action, and give that car's result."""
        if self._needs_a_report:
            return self.by_entry(self.move([action])[0])[OWN]
        opponents = self._opponents
        if opponents.in_python:
            opponents.ask_python_agents(self)
        drive = steer = 0.0
        if type(action) is not int:
            (drive, steer), action = action, BY_STICKS
        sensors = np.empty(self._width, _FLOAT32)
        reward, terminated, truncated, fault, standing = self._kernels.step_one(
            self._blocks, opponents.table, self._geometry, action, drive, steer, sensors
        )
        if fault:
            self.raise_fault()
        seen = self._with_frame(sensors, OWN) if self.pixels else sensors
        return seen, reward, terminated, truncated, self.ground.rules.step_info(standing)

    def step_cars(self, actions: Sequence[Action]) -> list[Step]:
        """The same with an action and a result for each learner's car."""
        if self._needs_a_report:
            return self.by_entry(self.move(actions)[0])
        keys, sticks = self._first_lane
        for car, action in enumerate(actions):
            if type(action) is not int:
                (sticks[car, DRIVE], sticks[car, STEER]), action = action, BY_STICKS
            keys[car] = action
        return [self.step_one(actions[OWN]), *map(self._read_car, range(1, self.learners))]

    def read_cars(self) -> list[Step]:
        """What `step_cars` gives, for the race as it stands."""
        if self._needs_a_report:
            return self.by_entry(self.as_it_stands())
        return list(map(self._read_car, self._learning_cars))

    def _read_car(self, car: int) -> Step:
        sensors = np.empty(self._width, _FLOAT32)
        reward, terminated, truncated, fault, standing = self._kernels.read_car(
            self._blocks, car, sensors
        )
        if fault:
            self.raise_fault()
        seen = self._with_frame(sensors, car) if self.pixels else sensors
        return seen, reward, terminated, truncated, self.ground.rules.step_info(standing)

    def _with_frame(self, sensors: Observations, car: int) -> Any:
        assert self.pixels is not None
        return self.pixels.observation(self.frames(self.pixels, range(car, car + 1))[0], sensors)

    @functools.cached_property
    def _first_lane(self) -> tuple[Any, Any]:
        """Each car's key and sticks in the first race. A memoryview is quicker to write to."""
        buffers = self._blocks["buffers"][0]
        return buffers["action"][:, 0].data, buffers["sticks"][..., 0].data

    def __getstate__(self) -> dict[str, Any]:
        return {k: each for k, each in super().__getstate__().items() if k != "_first_lane"}

    def step_many(self, actions: Any) -> tuple[Report, Ends | None]:
        """Step with an action for each entry of the report, and begin ended races again."""
        waiting = self.ended
        if waiting is not None and waiting.all():
            self.ground.actions.checked_batch(actions, self._entries)
            report = self._new_report(self._entries)
        else:
            report, ends = self.move(actions)
            if not ends:
                return report, None
        if waiting is not None and self.autoreset == "NextStep":
            entries = self._restart(waiting, report)
            report.rewards[entries] = 0
            report.flags[TERMINATED:FILLED_IN, entries] = False
        ended: Any = report.ended.reshape(self.learners, -1).all(axis=0)
        self.ended = ended if ended.any() else None
        if self.ended is None or self.autoreset != "SameStep":
            return report, None
        last_entries = np.flatnonzero(np.tile(ended, self.learners))
        final = Ends(last_entries, report.only(last_entries))
        self.ended = None
        self._restart(ended, report)
        return report, final

    def move(self, actions: Any) -> tuple[Report, int]:
        """A step with no autoreset. Also returns how many cars' episodes it has ended."""
        report, opponents = self._new_report(self._entries), self._opponents
        if self._needs_python_in_a_step:
            return report, self._move_frame_by_frame(actions, report)
        if self._by_keys and not opponents.in_python:
            keys = KEYS.as_array(actions, self._entries)  # the kernel checks their range
        else:
            keys = self._prepared(actions)
        # Beside drawing, a step is too short to share.
        step = self._step_on_threads if self.team and not self.pixels else self._kernels.step_many
        ends = step(
            self._blocks,
            opponents.table,
            self._geometry,
            keys,
            report.sensors,
            report.rewards,
            report.scores,
            report.counts,
            report.flags,
        )
        if ends < 0:
            if ends == WRONG_ACTION:
                KEYS.checked_batch(keys, self._entries)  # this names the entry
            self.raise_fault()
        if self.pixels:
            self._draw(report)
        return report, ends

    def _prepared(self, actions: Any) -> Integers:
        """The keys for the kernel. Actions are checked before any opponent's memory moves on."""
        checked = self.ground.actions.checked_batch(actions, self._entries)
        self._opponents.ask_python_agents(self)
        if self._by_keys:
            return checked
        self.set_actions(*self._cars_and_races, checked)
        return self._keys_for_sticks

    @functools.cached_property
    def _cars_and_races(self) -> tuple[Integers, Integers]:
        """Of each entry of a report."""
        return np.divmod(np.arange(self._entries), self.count)

    @functools.cached_property
    def _keys_for_sticks(self) -> Integers:
        return np.full(self._entries, BY_STICKS)

    def _step_on_threads(self, blocks: Blocks, *arguments: Any) -> int:
        parts: list[int] = []

        def step(first: int, stop: int) -> None:
            parts.append(self._kernels.step_many(blocks[first:stop], *arguments))

        assert self.team is not None
        self.team.share(step, len(blocks))
        return min(parts) if min(parts) < 0 else sum(parts)

    def _move_frame_by_frame(self, actions: Any, report: Report) -> int:
        """What the kernel `step_many` does, with Python's work in between."""
        checked, ends = self.ground.actions.checked_batch(actions, self._entries), 0
        for frame in range(self.config.frame_skip):
            going_on = ~report.ended
            self.set_actions(*self._cars_and_races, checked)
            self.step()
            ends += self._checked(self._kernels.report_frame(self._blocks, frame, report.arrays))
            self._add_plain_entries(report, self._learning_cars, going_on)
            if self.pixels:
                is_last = frame == self.config.frame_skip - 1
                self._draw(report, going_on if is_last else going_on & report.ended)
            if ends == self._entries:
                break
        return ends

    def _draw(self, report: Report, entries: Flags | None = None) -> None:
        assert self.pixels is not None
        report.frames = self.frames(self.pixels, self._learning_cars, entries, report.frames)

    def _restart(self, ended: Flags, report: Report) -> Flags:
        """Begin these races again, and read them out. Returns their entries of the report."""
        races, entries = np.flatnonzero(ended), np.tile(ended, self.learners)
        self.set_up(races, None)
        if self.after_restart:
            self.after_restart(races)
        self._opponents.follow_start(self, of_all=len(races) == self.count)
        self._read_out(report, self._learning_cars, ended)
        if self.pixels:
            self._draw(report, entries)
        return entries

    after_restart: Callable[[Integers], object] | None = None  # it may `reset` those races again

    def as_it_stands(self) -> Report:
        """Of the learners, as after a reset."""
        report = self.report(self._learning_cars)
        if self.pixels:
            self._draw(report)
        return report

    def observations(self, report: Report, entry: Any = ...) -> Any:
        """The sensors, the frames or both: of all entries, or of one."""
        if self.pixels and report.frames is not None:
            return self.pixels.observation(report.frames[entry], report.sensors[entry])
        return report.sensors[entry]

    def by_entry(self, report: Report) -> list[Step]:
        """A report in Python's own types."""
        names, flags = self._info_names, report.flags.tolist()
        standings = zip(*report.scores.tolist(), *report.counts.tolist(), *flags)  # noqa: B905
        rewards, steps = report.rewards.tolist(), []
        for entry, standing in enumerate(standings):
            info = dict(zip(names, standing))  # noqa: B905 (the keyword would slow a step)
            seen = self.observations(report, entry)
            steps.append((seen, rewards[entry], standing[TERMINATED], standing[TRUNCATED], info))
        return steps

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
        shared: list[object] = [self.opponent, self.config, self.ground]
        for entrant in self._opponents.entrants.values():
            shared += entrant.shared
        return copy.deepcopy(self, {id(each): each for each in shared})


@dataclass(frozen=True)
class Snapshot:
    """An env's state at one moment. It can be restored any number of times."""

    episodes: Episodes

    def in_place_of(self, current: Episodes) -> Episodes:
        theirs, ours = self.episodes.fixed_settings(), current.fixed_settings()
        for name in ours:
            if ours[name] != theirs[name]:
                raise ValueError(
                    f"This snapshot is of an env with {name}={theirs[name]!r}, and this env has "
                    f"{name}={ours[name]!r}."
                )
        episodes = self.episodes.copy()
        episodes.set_length(current.length)
        episodes.autoreset, episodes.team = current.autoreset, current.team
        ended = (episodes.steps >= episodes.last_step) | episodes.over
        episodes.ended = ended if ended.any() else None
        if current.trails is None:
            episodes.trails = None
        else:
            episodes.record_trails()
        return episodes
