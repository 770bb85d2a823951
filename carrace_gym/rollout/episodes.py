"""The one owner of an episode: its clock, its frame skip, its endings and its autoreset.

The Gymnasium, Stable-Baselines3 and PettingZoo envs, and `fast-ppo`, only call it.
"""

import functools
import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias, cast

import numpy as np

from carrace_gym.rollout.drivers import Lineup
from carrace_gym.rollout.rollout import Rollout
from carrace_gym.sim.batch import FOR_OTHER_CARS, NEVER, NO_FRAME
from carrace_gym.sim.car.actions import BY_STICKS, DRIVE, KEYS, STEER, Action
from carrace_gym.sim.car.physics import Physics
from carrace_gym.sim.config import MOST_STEPS, SCALAR_OPTIONS, RaceConfig
from carrace_gym.sim.engine.kernels import WRONG_ACTION
from carrace_gym.sim.functions.records import REWARD, CarFunction
from carrace_gym.sim.state.arrays import Flags, Integers, Observations
from carrace_gym.sim.state.blocks import OPPONENT, OWN, Blocks
from carrace_gym.sim.state.report import Report
from carrace_gym.sim.state.seeds import consecutive_seeds, following_seeds
from carrace_gym.sim.state.streams import Streams, Topic, hashed, numbered
from carrace_gym.sim.tracks import load_track
from carrace_gym.validation.checks import unknown, whole_number

if TYPE_CHECKING:
    from carrace_gym.agents.interface import Agent, AgentLike
    from carrace_gym.rollout.entrants import Entrant
else:  # the code for agents is imported only by a race that has one
    Agent = AgentLike = Any

OpponentLike: TypeAlias = AgentLike | Sequence[AgentLike | None] | None
Pool: TypeAlias = tuple[Agent | None, ...]
# As Gymnasium has it: the observation, the reward, terminated, truncated and the info.
Step: TypeAlias = tuple[Any, Any, Any, Any, dict[str, Any]]

CHANGEABLE = ("reward", "noise", "physics", "circuit", "wall_penalty")
TERMS = "reward_terms"  # in an info
RESET_OPTIONS = ("waypoints", "cars", "circuit")
_FIXED_OPTIONS = (
    *("circuit", "rules", "actions", "physics", "laps", "pixels", "seat", "track"),
    *("obstacles", "scattered_starts"),
    *SCALAR_OPTIONS,
)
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


def _changes_by(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options of a reset, as `set_up` takes them."""
    if strange := options.keys() - set(RESET_OPTIONS):
        raise unknown("reset option", min(strange, key=str), RESET_OPTIONS)
    track, cars, circuit = map(options.get, RESET_OPTIONS)
    return {"track": load_track(track), "cars": cars, "circuit": circuit}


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

    An `autoreset` is "NextStep", "SameStep" or "Disabled", as in Gymnasium. With one, `ended` says
    which races have ended and not begun again, and `ended_races` how many.
    """

    def __init__(
        self,
        config: RaceConfig,
        count: int,
        opponent: OpponentLike,
        autoreset: str | None = None,
        reuses_observations: bool = False,
        **options: Any,
    ) -> None:
        pool = load_pool(opponent)
        self.pixels = config.frames
        if self.pixels:
            self.pixels.check_room(count * (config.num_cars if options.get("equal_terms") else 1))
        sensed = _sensed_for(pool, config)
        super().__init__(config, count, has_reward=True, sensed=sensed, **options)
        if opponent is None and config.num_cars > 2 and self.learners == 1:
            raise ValueError(
                f"num_cars={config.num_cars} needs an opponent, or a list of them, for the other "
                "seats. To leave them empty until set_opponent, give opponent=[None]."
            )
        self.autoreset = autoreset
        self.started = False
        self.seeded = False  # whether the user has ever given a seed
        self.ended = np.zeros(count, np.bool_)
        self.ended_races = 0
        self.earlier_progress: list[float] = []  # for the env whose reward spans several races
        self.length: int | None = config.max_episode_steps  # in the learner's steps
        self.opponents = self.drivers[OPPONENT]
        self._learning_cars = range(self.learners)
        self._entries = count * self.learners  # of a report
        self._reuses_observations = reuses_observations
        self._by_keys = self.ground.actions is KEYS
        self.set_opponent(pool, self.every_race)
        self.opponent = opponent
        self.set_learners_noise(config.noise, self.every_race)

    def _plan_steps(self) -> None:
        """Work out once what each step would otherwise have to ask."""
        opponents = self.opponents
        skip = self.config.frame_skip
        # Between frames, opponents in Python are asked, and an episode that has ended is drawn.
        frames = 1 if opponents.in_python or self.pixels else skip
        self._parts_of_a_step = [(first, first + frames) for first in range(0, skip, frames)]
        self._takes_keys_as_given = self._by_keys and not opponents.in_python
        # The kernel `step_one` cannot ask opponents, or end the episodes of several cars apart.
        self._needs_a_report = skip > 1 and bool(opponents.in_python or self.learners > 1)
        # Beside drawing, a step is too short to share. Plain functions are called in order.
        self._can_share = not (self.pixels or self.hooks.in_python)
        self._has_users_code = bool(self.hooks.users_compiled) or any(
            entrant.is_users_compiled for entrant in opponents.entrants.values()
        )

    def set_length(self, steps: int | None) -> None:
        """None means that no race is truncated."""
        self.length = steps
        last_step = min((steps or NEVER) * self.config.frame_skip, NEVER)
        if steps and steps <= MOST_STEPS:
            self.config = self.config.changed(max_episode_steps=steps)
            last_step = self.config.steps
        self._blocks["setup"]["last_step"] = last_step

    def set_opponent(self, opponent: OpponentLike, races: Integers) -> None:
        pool = load_pool(opponent)
        opponents = self.opponents
        earlier = self._starts.pools
        pool_of = self._starts.pool_of.copy()
        pool_of[races] = len(earlier)
        in_use, pool_of[:] = np.unique(pool_of, return_inverse=True)
        pools = [own[1 : 1 + own[0]].tolist() for own in earlier[in_use[in_use < len(earlier)]]]
        kept = itertools.chain(np.unique(opponents.rows_in_use(self)).tolist(), *pools)
        pools.append(opponents.enrol(self, pool, kept).tolist())
        longest = max(map(len, pools))
        table = np.array([[len(own), *own, *[0] * (longest - len(own))] for own in pools])
        self._draw_from(self._starts._replace(pools=table, pool_of=pool_of))
        if opponents.entrants:
            self.need(*FOR_OTHER_CARS)
        self.opponent = opponent  # as it was last given
        self._plan_steps()

    def set_learners_noise(self, noise: Any, races: Integers) -> None:
        """One for all; or one for each of these races, or with several learners for each car."""
        if self.learners == 1:
            self.set_noise(OWN, races, self.ground.noise_rows(noise, len(races)))
        else:
            for car, row in enumerate(self.ground.noise_rows(noise, self.learners)):
                self.set_noise(car, races, row[None])

    def take_opponents(self, opponent: OpponentLike, entrants: "dict[int, Entrant]") -> None:
        """Those of races that have been loaded."""
        self.opponent = opponent
        if entrants != self.opponents.entrants:
            self.opponents.link(self, entrants)
            self.opponents.follow_start(self, of_all=False)
            self._plan_steps()

    def change(self, **options: Any) -> None:
        """Give some of `CHANGEABLE` new values, in every race."""
        if fixed := options.keys() - set(CHANGEABLE):
            raise ValueError(
                f"{min(fixed)} is fixed once an env is made. What can be changed: opponent, "
                f"{', '.join(CHANGEABLE)}."
            )
        config = self.config.changed(**options)
        earlier = self.config
        blocks = self._blocks
        if bool(config.circuits) != bool(earlier.circuits):
            raise ValueError("An env cannot move between the open field and circuits.")
        if "noise" in options:
            self.set_learners_noise(config.noise, self.every_race)
        if "reward" in options:
            self.hooks.set(REWARD, config.function(REWARD), config.layout)
            self.follow_outside_values()
            self.link()
            self._plan_steps()
            if self.started:  # the new function needs the state before its first step
                self._start(anew=True)
        if "physics" in options:
            blocks["setup"]["physics"] = cast(Physics, config.physics or Physics()).ranges
            self.need("sticks", "physics")
        if config.circuits != earlier.circuits:
            self._move_to(self.ground.with_pool(blocks, config.circuits), self._tracks)
        vars(self).pop("fixed_settings", None)
        self.config, blocks["setup"]["wall_penalty"] = config, config.wall_penalty
        if self.length == earlier.max_episode_steps:  # a race of laps follows its circuits
            self.length, blocks["setup"]["last_step"] = config.max_episode_steps, config.steps

    def set_reward_settings(self, reward: CarFunction) -> None:
        """A quick `change`, for the same function."""
        self.hooks.by_role[REWARD].set_settings(reward)

    def reset(
        self, seed: Any, options: Mapping[str, Any] | None, races: Integers | None = None
    ) -> None:
        """Begin all races or some, with the `options` of an env's `reset`.

        `seed` is that of the first, or None, or a list with one of those for each race. Until one
        is given, each race's is fresh, so that copies part ways.
        """
        races = self.every_race if races is None else races
        changes = _changes_by(options) if options else {}
        if seed is None:
            seeds, follows = self._fresh_seeds(len(races)), True
        else:
            seeds, follows = self._given_seeds(seed)[races], False
        if self._has_users_code and len(races) == self.count:
            self.follow_outside_values()
        self.set_up(races, seeds, follows, **changes)
        self._follow_start(races)
        self.started = True

    def _follow_start(self, races: Integers) -> None:
        self.opponents.follow_start(self, len(races) == self.count)
        if self.autoreset:
            self.ended[races] = False
            self.note_ended(self.ended)

    def note_ended(self, ended: Flags) -> None:
        self.ended[:] = ended
        self.ended_races = int(np.count_nonzero(ended))

    def _fresh_seeds(self, count: int) -> Streams | None:
        """For new races to follow; or None, if they follow the last ones."""
        if self.seeded and self.started:
            return None
        return np.frombuffer(bytearray(os.urandom(8 * count)), np.uint64)

    def _given_seeds(self, seed: Any) -> Streams:
        if not isinstance(seed, list | tuple | np.ndarray):
            seeds = consecutive_seeds(seed, self.count)
        elif len(seed) != self.count:
            raise ValueError(f"Give one seed, or {self.count}, one an env; not {len(seed)}.")
        elif isinstance(seed, np.ndarray) and seed.dtype == np.uint64 and seed.ndim == 1:
            seeds = seed
        else:
            fresh = self._fresh_seeds(self.count)
            seeds = following_seeds(self.seeds if fresh is None else fresh)
            given = [race for race, own in enumerate(seed) if own is not None]
            seeds[given] = [whole_number("seed", seed[race], least=0) % 2**64 for race in given]
            if not given:
                return seeds
        self.seeded = True
        return seeds

    def step_one(self, action: Action) -> Step:
        """Step a batch of one, with its first car's checked action, and give that car's result."""
        if self._needs_a_report:
            return self.by_entry(self.step_many([action])[0])[OWN]
        opponents = self.opponents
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
        info = self.ground.rules.step_info(standing)
        if self.term_names:
            info[TERMS] = self._terms_of(OWN)
        return seen, reward, terminated, truncated, info

    def step_cars(self, actions: Sequence[Action]) -> list[Step]:
        """The same with an action and a result for each learner's car."""
        if self._needs_a_report:
            return self.by_entry(self.step_many(actions)[0])
        keys, sticks = self._first_lane
        for car, action in enumerate(actions):
            if type(action) is not int:
                (sticks[car, DRIVE], sticks[car, STEER]), action = action, BY_STICKS
            keys[car] = action
        return [self.step_one(actions[OWN]), *map(self.read_car, range(1, self.learners))]

    def read_car(self, car: int) -> Step:
        """What a step gives for a learner's car, in a batch of one as it stands."""
        sensors = np.empty(self._width, _FLOAT32)
        reward, terminated, truncated, fault, standing = self._kernels.read_car(
            self._blocks, car, sensors
        )
        if fault:
            self.raise_fault()
        seen = self._with_frame(sensors, car) if self.pixels else sensors
        info = self.ground.rules.step_info(standing)
        if self.term_names:
            info[TERMS] = self._terms_of(car)
        return seen, reward, terminated, truncated, info

    def _terms_of(self, car: int) -> dict[str, float]:
        sums = self.take_terms(range(car, car + 1)).ravel().tolist()
        return dict(zip(self.term_names, sums, strict=True))

    def _with_terms(self, report: Report) -> Report:
        """Those of the step follow its standing. No kernel takes such a report."""
        return report._replace(standing=(*report.standing, *self.take_terms(self._learning_cars)))

    def _with_frame(self, sensors: Observations, car: int) -> Any:
        assert self.pixels is not None
        return self.pixels.observation(self.frames(self.pixels, range(car, car + 1))[0], sensors)

    @functools.cached_property
    def _first_lane(self) -> tuple[Any, Any]:
        """Each car's key and sticks in the first race. A memoryview is quicker to write to."""
        buffers = self._blocks["buffers"][0]
        return buffers["action"][:, 0].data, buffers["sticks"][..., 0].data

    @functools.cached_property
    def _reports(self) -> Iterator[Report]:
        frame = self.pixels.shape if self.pixels else NO_FRAME
        return self._new_reports(self.learners, frame, self._reuses_observations)

    def step_many(self, actions: Any) -> tuple[Report, Ends | None]:
        """Step with an action for each entry of the report, and begin ended races again."""
        restarts = self.ended_races > 0 and self.autoreset == "NextStep"
        if restarts and self.ended_races == self.count:  # no opponent is asked, and nothing moves
            self.ground.actions.checked_batch(actions, self._entries)
            self._restart(self.every_race)
            return self.as_it_stands(), None
        report = next(self._reports)
        going_on = None
        step = self._step_on_threads if self.team and self._can_share else self._kernels.step_many
        for frames in self._parts_of_a_step:
            if self._takes_keys_as_given:  # the kernel checks their range
                keys = KEYS.as_array(actions, self._entries)
            else:
                keys = self._prepared(actions, going_on)
            ends = step(
                self._blocks,
                self.opponents.table,
                self._geometry,
                self._starts,
                keys,
                frames,
                self.ended,
                restarts,
                report,
            )
            if ends < 0:
                self._raise_for(ends, keys)
            if self.pixels or frames[1] < self.config.frame_skip:
                going_on = self._follow_frames(report, frames[1], going_on)
        self.ended_races = ends
        if restarts:
            self.opponents.follow_start(self, of_all=False)
        whole = self._with_terms(report) if self.term_names else report
        if self.ended_races and self.autoreset == "SameStep":
            last = np.concatenate([self.ended] * self.learners).nonzero()[0]
            final = Ends(last, whole.only(last))
            self._restart_within(report)
            return whole, final
        return whole, None

    def _raise_for(self, status: int, keys: Integers) -> NoReturn:
        if status == WRONG_ACTION:
            KEYS.checked_batch(keys, self._entries)  # this names the entry
        self.note_ended(self.ended)
        self.raise_fault()

    def _prepared(self, actions: Any, going_on: Flags | None) -> Integers:
        """The keys for the kernel. Actions are checked before any opponent's memory moves on."""
        checked = self.ground.actions.checked_batch(actions, self._entries)
        if going_on is None or going_on.any():
            self.opponents.ask_python_agents(self)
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

    def _follow_frames(self, report: Report, played: int, going_on: Flags | None) -> Flags:
        """Draw those that were `going_on` and are now read out. Returns those that still go on."""
        ended = report.ended
        if played == self.config.frame_skip:
            self._draw(report, going_on)
        elif self.pixels:
            self._draw(report, ended if going_on is None else going_on & ended)
        return ~ended

    def _draw(self, report: Report, entries: Flags | None = None) -> None:
        if self.pixels:
            self.frames(self.pixels, self._learning_cars, entries, report.frames)

    def _restart(self, races: Integers) -> None:
        self.set_up(races, None)
        self._follow_start(races)

    def _restart_within(self, report: Report) -> None:
        """Begin the ended races again, and read them out in place of their last step."""
        ended = self.ended.copy()
        self._restart(ended.nonzero()[0])
        self._read_out(report, self._learning_cars, ended)
        self._draw(report, np.concatenate([ended] * self.learners))

    def as_it_stands(self) -> Report:
        """Of the learners, as after a reset."""
        report = self.report(self._learning_cars, next(self._reports))
        self._draw(report)
        return self._with_terms(report) if self.term_names else report

    def observations(self, report: Report, entry: Any = ...) -> Any:
        """The sensors, the frames or both: of all entries, or of one."""
        if self.pixels:
            return self.pixels.observation(report.frames[entry], report.sensors[entry])
        return report.sensors[entry]

    def by_entry(self, report: Report) -> list[Step]:
        """A report in Python's own types."""
        seen = [self.observations(report, entry) for entry in range(len(report.rewards))]
        results = (each.tolist() for each in (report.rewards, report.terminated, report.truncated))
        infos = []
        for standing in zip(*(each.tolist() for each in report.standing), strict=True):
            infos.append(dict(zip(self.ground.info_types, standing, strict=False)))
            if self.term_names:
                infos[-1][TERMS] = dict(
                    zip(self.term_names, standing[-len(self.term_names) :], strict=True)
                )
        return list(zip(seen, *results, infos, strict=True))

    @functools.cached_property
    def fixed_settings(self) -> dict[str, Any]:
        """What no reset changes, and so what a snapshot must share with an env."""
        fixed = {name: getattr(self.config, name) for name in _FIXED_OPTIONS}
        return fixed | {
            "observe": self.config.observe,
            "end_when": self.config.end_when,
            "rangefinders": self.ground.layout.rangefinders,
            "sensors": self.ground.layout.name,
            "reward": "a vector" if len(self.behaviour) else self.config.function(REWARD),
            "learning cars": self.learners,
        }
