"""Starting and stepping a batch of races with agents in its seats. Every race goes through here."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.interface import Agent
from carrace_gym.rollout.drivers import Drivers, Lineup, by_car
from carrace_gym.rollout.scene import TRAIL_STEPS, CarView, Scene
from carrace_gym.runtime.threads import ThreadTeam
from carrace_gym.sim import kernels
from carrace_gym.sim.actions import BY_STICKS, KEYS, STICKS, Action
from carrace_gym.sim.arrays import Integers, Numbers, Observations, Scores
from carrace_gym.sim.batch import RaceBatch
from carrace_gym.sim.config import RaceConfig
from carrace_gym.sim.ground import NoiseRows
from carrace_gym.sim.state import LANES, OPPONENT, OWN
from carrace_gym.sim.streams import Streams, Topic, hashed
from carrace_gym.sim.tracks import Track

Progress: TypeAlias = Callable[[int], object]  # told how many more races have finished
_TASKS_A_THREAD = 8  # enough to even out the load, few enough to cost nothing
_FLOAT32 = np.dtype(np.float32)  # so that a step need not look it up from the type


class Rollout(RaceBatch):
    """A batch of races, and who drives each car in each.

    A car with no agent takes the actions that the caller gives it. `fixed_drivers` promises that no
    race will change its drivers. The other `options` are those of `RaceBatch`.
    """

    def __init__(
        self, config: RaceConfig, count: int, *, fixed_drivers: bool = False, **options: Any
    ) -> None:
        super().__init__(config, count, **options)
        sides = range(OPPONENT), range(OPPONENT, config.num_cars)
        self.drivers = tuple(Drivers(self, cars, fixed_drivers) for cars in sides)
        self._by_sticks = np.full(count * (config.ground.actions is STICKS), BY_STICKS)
        self._opponents = self.drivers[OPPONENT]
        self.trails: NDArray[np.float32] | None = None

    def start(
        self,
        seeds: Streams,
        agents: Sequence[Agent | None] | None,
        opponents: Sequence[Lineup],
        *,
        races: Integers | None = None,
        taken: NDArray[np.bool_] | None = None,
        seats: Integers | None = None,
        noise: Sequence[NoiseRows] = (),
        track: Track | None = None,
        cars: Any = None,
        circuit: Any = None,
    ) -> None:
        """Begin all races, or those at the indices `races`. On an error, none has changed.

        Each sequence has an entry for each race that begins. By default the other cars that
        are `taken` are those with an opponent, and the seats and the track are the config's.
        """
        races = self.every_race if races is None else races
        others = by_car(opponents, self.ground.num_cars - 1)
        if taken is None:
            taken = np.array([each is not None for each in others]).reshape(-1, len(races)).T
        if seats is None and self.config.seat == "random":
            seats = (hashed(seeds, Topic.SEAT) % self.ground.num_cars).astype(np.int64)
        seats = np.full(len(seeds), self.config.seat) if seats is None else seats
        self.set_up(races, seeds, seats, taken, noise, track or self.config.track, cars, circuit)
        if agents is not None:
            self.drivers[OWN].assign(self, races, agents)
        self.drivers[OPPONENT].assign(self, races, others)

    def choose(self, side: int) -> None:
        """Let the agents of OWN, or all those of OPPONENT, choose their next actions."""
        drivers = self.drivers[side]
        drivers.ask_python_agents(self)
        for car in drivers.cars:
            kernels.decide(self._blocks, car, drivers.table)
        drivers.check(self)

    def step_as_chosen(self) -> None:
        """One step with the actions that have been chosen or set."""
        own, other = (np.zeros_like(drivers.table) for drivers in self.drivers)
        self.advance((own, other))

    def step(self) -> None:
        """One step in which the agents drive all cars."""
        for drivers in self.drivers:
            drivers.ask_python_agents(self)
        self.advance((self.drivers[OWN].table, self.drivers[OPPONENT].table))

    def step_one(self, action: Action) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        """Step a batch of one, with car 0's checked action: what an env's `step` returns."""
        opponents = self._opponents
        if opponents.needs_python:
            opponents.ask_python_agents(self)
        if type(action) is not int:
            kernels.put_sticks(self._blocks, OWN, self.every_race, action[None])
            action = BY_STICKS
        observation = np.empty(self._width, _FLOAT32)
        reward, score, other, is_over, standing = self._kernels.step_one(
            self._blocks, opponents.table, self._geometry, self._extras, action, observation
        )
        if standing and self.ground.standing_names:  # a duel in the field has no names
            info = self.ground.step_info(score, other, standing)
            return observation, reward, is_over, False, info
        return observation, reward, is_over, False, {"score": score, "opponent_score": other}

    def step_all(
        self, actions: Any, team: ThreadTeam | None = None
    ) -> tuple[Observations, Numbers, Scores, Scores]:
        """Step with car 0's action in each race: its observations and rewards, and both scores."""
        count, opponents = self.count, self._opponents
        if self.ground.actions is STICKS:
            self.set_actions(OWN, self.every_race, STICKS.checked_batch(actions, count))
            actions = self._by_sticks
        elif opponents.needs_python or team:
            # Before any race, or any opponent's memory, moves on.
            actions = KEYS.checked_batch(actions, count)
        else:
            actions = KEYS.as_array(actions, count)
        if opponents.needs_python:
            opponents.ask_python_agents(self)
        obs, rewards = np.empty((count, self._width), _FLOAT32), np.empty(count)
        scores, others = np.empty(count, self._score_type), np.empty(count, self._score_type)
        if team:
            self._step_on_threads(team, actions, obs, rewards, scores, others)
        elif not self._kernels.step_all(
            self._blocks,
            opponents.table,
            self._geometry,
            self._extras,
            actions,
            obs,
            rewards,
            scores,
            others,
        ):
            KEYS.checked_batch(actions, count)  # raises, and names the entry
        return obs, rewards, scores, others

    def _step_on_threads(self, team: ThreadTeam, *by_race: NDArray[Any]) -> None:
        def step(first: int, stop: int) -> None:
            parts = (array[first * LANES : stop * LANES] for array in by_race)
            shared = self._opponents.table, self._geometry, self._extras
            self._kernels.step_all(self._blocks[first:stop], *shared, *parts)

        team.share(step, len(self._blocks))

    def count_last_step(self) -> None:
        """Add a step that `step_one` or `step_all` made to the counts of behaviour."""
        self._kernels.count_behaviour(self._blocks, self._behaviour)

    def run(self, threads: int, progress: Progress) -> None:
        """Let the agents drive whole races. The result does not depend on `threads`."""
        steps = self.config.steps
        in_python = [each for drivers in self.drivers for each in drivers.python_drivers]
        is_a_timed_duel = self.config.num_cars == 2 and not self.config.can_end_early
        if not in_python:
            self._run_on_threads(threads, progress)
        elif (
            self.count == 1 and is_a_timed_duel and all(each.actions is KEYS for each in in_python)
        ):
            self._run_one()
            progress(1)
        else:
            for step in range(steps):
                if not (self.config.can_end_early and self.over.all()):
                    self.step()
                progress(self.count * (step + 1) // steps - self.count * step // steps)
        for drivers in self.drivers:
            drivers.check(self)

    def _run_on_threads(self, threads: int, progress: Progress) -> None:
        blocks, tables = self._blocks, [drivers.table for drivers in self.drivers]

        def race(part: slice) -> int:
            arguments = (
                *tables,
                self._geometry,
                self._extras,
                self._behaviour[part],
                self.config.steps,
            )
            self._kernels.run(blocks[part], *arguments)
            return int(blocks["lanes"][part].sum())

        size = -(-len(blocks) // (threads * _TASKS_A_THREAD))
        parts = [slice(first, first + size) for first in range(0, len(blocks), size)]
        # Serial kernels on a pool, unlike numba's own threads, are safe under fork.
        with ThreadPoolExecutor(threads) as pool:
            try:
                for finished in pool.map(race, parts):
                    progress(finished)
            except BaseException:  # such as Ctrl-C, which would otherwise wait for the kernels
                blocks["interrupted"] = True
                raise

    def _run_one(self) -> None:
        """One race by keys, in a loop that costs little more than the Python agents' calls."""
        buffers, run = self._blocks["buffers"][0], self._kernels.run
        actions, tables = buffers["action"][:, 0], [drivers.table for drivers in self.drivers]
        policies = [
            (
                car,
                driver.agent.new_policy(driver.layout),
                buffers["observation"][car, : len(driver.layout.entries), 0],
            )
            for car, drivers in enumerate(self.drivers)
            for driver in drivers.python_drivers
        ]
        step = (self._blocks, *tables, self._geometry, self._extras, self._behaviour, 1)
        for _ in range(self.config.steps):
            for car, policy, observation in policies:
                actions[car] = policy(observation)
            run(*step)

    def record_trails(self) -> None:
        """Note where the cars are, for `scene`. Call it after each start and each step."""
        if self.trails is None:
            self.trails = np.full(
                (self.count, TRAIL_STEPS, self.ground.num_cars, 2), np.nan, np.float32
            )
        kernels.record_positions(self._blocks, self.trails)

    def scene(self, race: int, names: Sequence[str] = ()) -> Scene:
        """One race as it stands. `names` are those of its drivers."""
        assert self.trails is not None  # `record_trails` has been called
        block, lane = self._blocks[race // LANES], race % LANES
        steps, seat = int(block["steps"][lane]), int(block["seat"][lane])
        (circuit,) = self.ground.circuits_of(self._blocks, np.array([race]))
        slots, cars = np.arange(max(0, steps - TRAIL_STEPS + 1), steps + 1) % TRAIL_STEPS, []
        for index, car in enumerate(block["cars"]):
            if not car["entered"][lane]:
                continue
            x, y, heading, score = (
                car[name][lane].item() for name in ("x", "y", "heading", "score")
            )
            trail = self.trails[race, slots, index]
            lap = (int(car["timed_laps"][lane]), car["along"][lane]) if circuit else (0, 0)
            name = names[index] if names else f"car {(index + seat) % self.ground.num_cars}"
            cars.append(CarView(name, x, y, heading, score, trail[~np.isnan(trail[:, 0])], *lap))
        goals = self.ground.waypoint_records(block)
        goal, following = (
            (goals[f"{at}_x"][lane], goals[f"{at}_y"][lane]) for at in ("waypoint", "next")
        )
        visible = following if self.config.next_waypoint_visible else None
        limit = None if self.config.laps else self.step_limit  # a lap's time is what counts
        return Scene(cars, goal, visible, steps, limit, circuit)
