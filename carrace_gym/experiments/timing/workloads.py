"""The stretches of work that are timed, each through the public API."""

import itertools
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium as gym
import numpy as np

import carrace_gym
from carrace_gym.agents.compiling import compiled
from carrace_gym.agents.interface import AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.agents.population import Population
from carrace_gym.envs.single import CarRaceEnv
from carrace_gym.envs.vector import CarRaceVectorEnv
from carrace_gym.evaluation.scores import evaluate
from carrace_gym.evolve.evolution import run_evolution
from carrace_gym.evolve.objective import Objective
from carrace_gym.experiments.timing.learner import timed_run
from carrace_gym.runtime.plugins import run_script
from carrace_gym.sim.presets import DEFAULT_ENV
from carrace_gym.sim.rules import RACE_STEPS

Workload = Callable[[], int]  # does a short stretch of work, and says how many steps that was

_STRETCH = 2 * (RACE_STEPS + 1)  # steps: whole races, with their resets
_EVALUATED_RACES, _CALLS = 8192, 200


def random_actions(space: Any, shape: tuple[int, ...]) -> Any:
    random = np.random.default_rng(0)
    if space.shape:
        return random.uniform(-1, 1, shape + space.shape).astype(np.float32)
    return random.integers(space.n, size=shape)


def _stepping(env: gym.Env[Any, Any], steps: int) -> Workload:
    env.reset(seed=0)
    chosen = random_actions(env.action_space, (steps,))
    actions = chosen.tolist() if chosen.ndim == 1 else list(chosen)
    renders = env.render_mode is not None

    def workload() -> int:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
            if renders:
                env.render()
        return steps

    return workload


def single(env_id: str = DEFAULT_ENV, **arguments: Any) -> Workload:
    return _stepping(gym.make(env_id, **arguments), _STRETCH)


def drawn(env_id: str, **arguments: Any) -> Workload:
    """A shorter stretch, for an env that draws."""
    return _stepping(gym.make(env_id, **arguments), _CALLS)


def vector(env_id: str, count: int, **arguments: Any) -> Workload:
    envs = gym.make_vec(env_id, count, vectorization_mode="vector_entry_point", **arguments)
    envs.reset(seed=0)
    actions = list(random_actions(envs.single_action_space, (64, count)))

    def workload() -> int:
        for row in itertools.islice(itertools.cycle(actions), _STRETCH):
            envs.step(row)
        return _STRETCH * count

    return workload


def _repeated(call: Callable[[], object], envs: int = 1) -> Workload:
    """Each call counts as a step of each env."""

    def workload() -> int:
        for _ in range(_CALLS):
            call()
        return _CALLS * envs

    return workload


def resets(env_id: str) -> Workload:
    env = gym.make(env_id)
    env.reset(seed=0)
    return _repeated(env.reset)


def predictions() -> Workload:
    agent = load_agent("builtin:sensible")
    observation, _ = gym.make(DEFAULT_ENV).reset(seed=0)
    return _repeated(lambda: agent.predict(observation))


def _begun_race() -> CarRaceEnv:
    env = CarRaceEnv()
    env.reset(seed=0)
    return env


def snapshots() -> Workload:
    env = _begun_race()
    return _repeated(lambda: env.restore(env.snapshot()))


def copies_of_a_race(count: int) -> Workload:
    snapshot = _begun_race().snapshot()
    envs = CarRaceVectorEnv(count, threads=1)
    envs.reset(seed=0)
    return _repeated(lambda: envs.restore(snapshot), count)


def pettingzoo(cars: int) -> Workload:
    env = carrace_gym.parallel_env(num_cars=cars)
    chosen = random_actions(env.action_space("car_0"), (RACE_STEPS, cars)).tolist()
    actions = [dict(zip(env.possible_agents, row, strict=True)) for row in chosen]

    def workload() -> int:
        env.reset(seed=0)
        for each in actions:
            env.step(each)
        return len(actions)

    return workload


def evolution() -> Workload:
    network = {"family": "mlp", "family_settings": {"hidden": [16]}, "optimiser": "es", "races": 4}
    quiet = {"opponents": ["solo"], "curve_points": 1, "curve_races": 1, "selection_races": 1}

    def workload() -> int:
        with tempfile.TemporaryDirectory() as folder:
            agent = run_evolution(folder, network | quiet | {"generations": 40}, threads=1)
        return int(agent.made["steps"])

    return workload


def all_cars(races: int) -> Workload:
    """A step of a whole duel counts as one."""
    envs = carrace_gym.parallel_vec_env(races, threads=1)
    envs.reset(seed=0)
    actions = itertools.cycle(random_actions(envs.car_action_space, (64, races, 2)))
    return _repeated(lambda: envs.step(next(actions)), races)


def population(size: int = 64, races: int = 4) -> Workload:
    """Of networks of 16 neurons in NumPy, with so many races each."""
    random = np.random.default_rng(0)
    weights = [random.standard_normal((size, *shape), np.float32) for shape in ((28, 16), (16, 9))]
    members = Population(users_module().networks, tuple(weights))
    objective = Objective(["solo"], races, threads=1)
    return lambda: len(objective.of_agents(members)) * races * RACE_STEPS


def evaluation(threads: int, agent: AgentLike = "builtin:sensible") -> Workload:
    return lambda: len(evaluate(agent, races=_EVALUATED_RACES, threads=threads).scores) * RACE_STEPS


def training(**functions: Any) -> Workload:
    """The symmetric view has no place for added entries, so neither side takes it."""
    return lambda: timed_run({"steps": 400_000, "symmetric": False, **functions}, 1)[1]


def users_module() -> ModuleType:
    return run_script(Path(__file__).with_name("users_functions.py")).module


def users_function(name: str) -> Any:
    return compiled(getattr(users_module(), name))


def three_functions() -> dict[str, Any]:
    names = {"reward": "smooth", "observe": "gaps", "end_when": "spun"}
    return {role: users_function(name) for role, name in names.items()}


def crowd(driver: str, cars: int, **options: Any) -> Workload:
    """Each car's step counts."""

    def workload() -> int:
        result = evaluate(
            driver, driver, 512, threads=1, num_cars=cars, max_episode_steps=RACE_STEPS, **options
        )
        return len(result.scores) * RACE_STEPS * cars

    return workload
