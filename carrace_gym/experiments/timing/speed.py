"""The rows of the table of speeds: what is timed, against what, and the ratio that we aim for."""

import functools
import importlib.util
from collections.abc import Callable
from typing import Any

from carrace_gym.experiments.timing import workloads
from carrace_gym.experiments.timing.ratios import Timing
from carrace_gym.experiments.timing.workloads import Workload
from carrace_gym.sim.circuits.circuit import METRES_A_PIXEL, Circuit
from carrace_gym.sim.circuits.designs import generate_circuit
from carrace_gym.sim.circuits.loading import CircuitLike, load_circuit
from carrace_gym.sim.presets import CIRCUIT_ENV, CONTINUOUS_ENV, PLAIN_CIRCUIT_ENV

_MONZA = 5793.0  # metres


def _vector_timing(env_id: str, count: int, what: str, target: float, **options: Any) -> Timing:
    return Timing(
        f"vector, {count} envs, {what}",
        f"CartPole vector, {count}",
        target,
        functools.partial(workloads.vector, env_id, count, threads=1, **options),
        functools.partial(workloads.vector, "CartPole-v1", count),
    )


def _beside_a_step(what: str, target: float, make: Callable[[], Workload]) -> Timing:
    return Timing(what, "gym.make, solo", target, make, workloads.single)


def _beside_1024_envs(what: str, target: float, make: Callable[[], Workload]) -> Timing:
    plain = functools.partial(workloads.vector, "CarRace-v0", 1024)
    return Timing(what, "vector, 1024 envs, solo", target, make, plain)


TIMINGS = (
    Timing(
        "gym.make, solo",
        "CartPole gym.make",
        2,
        lambda: workloads.single("CarRace-v0"),
        lambda: workloads.single("CartPole-v1"),
    ),
    _vector_timing("CarRace-v0", 64, "solo", 11),
    _vector_timing("CarRace-v0", 1024, "solo", 3.3),
    _vector_timing("CarRace-v0", 1024, "solo, copy=False", 3.1, copy=False),
    _beside_1024_envs(
        "vector, 10240 envs, solo", 0.9, lambda: workloads.vector("CarRace-v0", 10_240, threads=1)
    ),
    _beside_1024_envs(
        "vector, 1024 envs, races that end at random, after 32 steps on average",
        0.8,
        lambda: workloads.vector(
            "CarRace-v0", 1024, end_when=workloads.users_function("by_chance")
        ),
    ),
    _beside_1024_envs(
        "restore one race into 1024 envs", 0.25, lambda: workloads.copies_of_a_race(1024)
    ),
    _beside_1024_envs(
        "a population of 64 NumPy networks, 4 races each", 0.08, workloads.population
    ),
    _beside_1024_envs("parallel_vec_env, 1024 duels", 0.32, lambda: workloads.all_cars(1024)),
    _beside_a_step("snapshot and restore", 0.1, workloads.snapshots),
    _beside_a_step(
        "gym.make, a reward in plain Python",
        0.3,
        lambda: workloads.single(reward=workloads.users_module().smooth),
    ),
    _beside_a_step("gym.make, frame_skip=4", 0.7, lambda: workloads.single(frame_skip=4)),
    _beside_a_step("predict of sensible, one observation", 0.6, workloads.predictions),
    Timing(
        "gym.make, reset",
        "the same in CartPole",
        1,
        lambda: workloads.resets("CarRace-v0"),
        lambda: workloads.resets("CartPole-v1"),
    ),
    _vector_timing("CarRaceDuel-v0", 1024, "duel with sensible", 1),
    Timing(
        "evaluate sensible, solo",
        "CartPole vector, 4096",
        2,
        lambda: workloads.evaluation(1),
        lambda: workloads.vector("CartPole-v1", 4096),
    ),
    Timing(
        "evaluate sensible, 2 threads",
        "the same on 1 thread",
        1.7,
        lambda: workloads.evaluation(2),
        lambda: workloads.evaluation(1),
    ),
    Timing(
        "vector, 32768 envs, 2 threads",
        "the same on 1 thread",
        1.5,
        lambda: workloads.vector("CarRace-v0", 2**15, threads=2),
        lambda: workloads.vector("CarRace-v0", 2**15, threads=1),
    ),
    _beside_1024_envs(
        "vector, 1024 envs, a user's reward, two entries and ending",
        0.9,
        lambda: workloads.vector("CarRace-v0", 1024, **workloads.three_functions()),
    ),
    Timing(
        "fast-ppo with those",
        "the same with none",
        0.9,
        lambda: workloads.training(**workloads.three_functions()),
        workloads.training,
    ),
    Timing(
        "evaluate a user's copy of sensible",
        "the built-in one",
        0.8,
        lambda: workloads.evaluation(1, workloads.users_function("sensible")),
        lambda: workloads.evaluation(1),
    ),
    _vector_timing(PLAIN_CIRCUIT_ENV, 1024, PLAIN_CIRCUIT_ENV, 0.67),
    _vector_timing(CIRCUIT_ENV, 1024, CIRCUIT_ENV, 0.42),
    _vector_timing(
        PLAIN_CIRCUIT_ENV,
        1024,
        "eight cars on bean",
        0.067,
        num_cars=8,
        opponent="builtin:follower",
    ),
    _beside_1024_envs(
        "vector, 1024 envs, with noise", 0.8, lambda: workloads.vector("CarRaceNoisy-v0", 1024)
    ),
    *(
        _beside_a_step(f"gym.make, {env_id}", target, functools.partial(workloads.single, env_id))
        for env_id, target in ((CONTINUOUS_ENV, 0.9), (PLAIN_CIRCUIT_ENV, 0.8), (CIRCUIT_ENV, 0.8))
    ),
    *(
        Timing(
            f"PettingZoo, {cars} cars",
            "CartPole gym.make",
            target,
            functools.partial(workloads.pettingzoo, cars),
            lambda: workloads.single("CartPole-v1"),
        )
        for cars, target in ((2, 1.0), (8, 0.35))
    ),
    *(
        _vector_timing(env_id, count, f"{size} by {size} pixels{where}", target, pixels=size)
        for env_id, where, share in (("CarRace-v0", "", 1), (CIRCUIT_ENV, " on bean", 0.5))
        for count, size, target in ((64, 64, 0.18 * share), (8, 256, 0.08 * share))
    ),
    *(
        Timing(
            f"step and render{where}",
            "the same in CartPole",
            2,
            functools.partial(
                workloads.drawn, "CarRace-v0", render_mode="rgb_array", circuit=circuit
            ),
            lambda: workloads.drawn("CartPole-v1", render_mode="rgb_array"),
        )
        for where, circuit in (("", None), (", on bean", "builtin:bean"))
    ),
    Timing(
        "evolving a network of 16 neurons",
        "evaluate sensible",
        0.36,
        workloads.evolution,
        lambda: workloads.evaluation(1),
    ),
    *(
        Timing(
            f"evaluate, a car's step among eight{where}",
            "the same in a duel",
            0.5,
            functools.partial(workloads.crowd, driver, 8, **options),
            functools.partial(workloads.crowd, driver, 2, **options),
        )
        for where, driver, options in (
            ("", "builtin:sensible", dict[str, Any]()),
            (", on bean", "builtin:follower", {"circuit": "builtin:bean"}),
        )
    ),
)


def peer_timings() -> list[Timing]:
    """Beside those other envs with pixels that are installed, each at its own size."""
    peers: dict[str, tuple[str, int, dict[str, Any]]] = {
        "Box2D": ("CarRacing-v3", 96, {"continuous": False}),
        "ale_py": ("ale_py:ALE/Pong-v5", 184, {}),  # as many pixels as its 210 by 160
    }
    return [
        Timing(
            f"gym.make, {size} by {size} pixels on bean",
            env_id.rpartition(":")[2],
            2,
            functools.partial(workloads.drawn, CIRCUIT_ENV, pixels=size),
            functools.partial(workloads.drawn, env_id, **arguments),
        )
        for module, (env_id, size, arguments) in peers.items()
        if importlib.util.find_spec(module)
    ]


def large_circuit_timing(circuit: CircuitLike | None = None) -> Timing:
    """A step on a large circuit is to cost at most twice one on a small. The default is as long as
    Monza: a generated circuit's centre line, stretched."""
    if circuit is None:
        small = generate_circuit(0)
        stretch = _MONZA / (small.length * METRES_A_PIXEL)
        circuit = Circuit(small.rows * [stretch, stretch, 1, 1], "a 5.8 km circuit")
    large = load_circuit(circuit)
    return Timing(
        f"vector, 1024 envs, on {large.name}",
        "the same on bean",
        0.5,
        lambda: workloads.vector(PLAIN_CIRCUIT_ENV, 1024, circuit=large),
        lambda: workloads.vector(PLAIN_CIRCUIT_ENV, 1024, circuit="bean"),
    )
