"""Every option, kind of agent and method, through every env and through `evaluate`."""

import functools
import typing
from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np

from baselines.cliffs.interfaces import INTERFACES, Interface, Vector
from baselines.cliffs.survey import Case
from baselines.cliffs.users_code import Batched, Smoothing, Stalled
from carrace_gym import RaceConfig, compiled, evaluate, load_agent, to_sb3
from carrace_gym.experiments.timing import users_functions as users
from carrace_gym.experiments.timing.workloads import Workload
from carrace_gym.rollout.episodes import CHANGEABLE
from carrace_gym.sim.config import DEFAULTS, OPTIONS

SENSIBLE = "builtin:sensible"
_EVALUATED_RACES, _EVALUATED_STEPS = (8, 256), 200
_PREDICTED_ROWS = (1, 1024)
_MOST_RENDERED = 8  # envs: a frame has more than a million bytes
_NO_OPTION = "the same without it"


def _both_forms(function: Callable[..., Any]) -> dict[str, Any]:
    return {"a plain function": function, "a compiled function": compiled(function)}


def _labelled(*values: Any) -> dict[str, Any]:
    return {str(value): value for value in values}


# The values to try, by their labels, for the options whose type does not list them.
_VALUES: dict[str, dict[str, Any]] = {
    "circuit": _labelled("bean", "generated-0..9"),
    "waypoints": _labelled("track-1"),
    "noise": {"angle_std=0.3": {"angle_std": 0.3}},
    "reaction_delay": _labelled(4),
    "key_hold": _labelled(4),
    "max_episode_steps": _labelled(32),
    "frame_skip": _labelled(4),
    "physics": {"a range of grip": {"grip": (1.0, 3.0)}},
    "num_cars": _labelled(8),
    "nearest_cars": _labelled(1),
    "rangefinders": _labelled(16),
    "road_points": _labelled(9),
    "laps": _labelled(1),
    "wall_penalty": _labelled(1.0),
    "obstacles": _labelled(6),
    "scattered_starts": _labelled(True),
    "seat": _labelled(1, "random"),
    "reward": _labelled("shaped") | _both_forms(users.smooth),
    "observe": _both_forms(users.gaps),
    "end_when": _both_forms(users.spun)
    | {"a class": Stalled, "compiled, in one step of 32": compiled(users.by_chance)},
    "pixels": _labelled(64),
}
_OF_OTHER_CARS = ("num_cars", "nearest_cars", "ghost_cars", "seat")
# Arguments of envs that are not options of the race.
_ARGUMENTS = {"render_mode": "rgb_array", "autoreset_mode": "SameStep"}


def values_to_try(option: str) -> dict[str, Any]:
    kind, default = OPTIONS[option], DEFAULTS[option]
    if option in _VALUES:
        return _VALUES[option]
    if kind is bool:
        return _labelled(not default)
    if typing.get_origin(kind) is Literal:
        return _labelled(*(value for value in typing.get_args(kind) if value != default))
    raise KeyError(f"The option {option} needs a value to try: add one to _VALUES in {__file__}.")


def _setting_for(option: str, value: Any) -> dict[str, Any]:
    """What both sides of the ratio need for this option to have an effect."""
    if option in _OF_OTHER_CARS:
        return {"opponent": SENSIBLE}
    try:
        RaceConfig(**{option: value})
    except ValueError:  # the open field has no such option
        return {"circuit": "builtin:bean"}
    return {}


def _steps(kind: type[Interface], size: int, options: dict[str, Any]) -> Workload:
    return kind(size, **options).steps


def _calls(
    call: Callable[[Interface], object], kind: type[Interface], size: int, options: dict[str, Any]
) -> Workload:
    """A call counts as a step of each env."""
    interface = kind(size, **options)

    def workload() -> int:
        call(interface)
        return size

    return workload


_resets = functools.partial(_calls, lambda interface: interface.reset())


def _evaluations(races: int, options: dict[str, Any]) -> Workload:
    driver = "builtin:follower" if "circuit" in options else SENSIBLE
    usual = {"agent": driver, "max_episode_steps": _EVALUATED_STEPS}
    arguments = usual | options

    def workload() -> int:
        result = evaluate(races=races, threads=1, **arguments)
        if result.steps is None:
            return races * arguments["max_episode_steps"]
        return int(result.steps.sum())

    return workload


def _through_envs(
    what: str, work: Callable[..., Workload], change: dict[str, Any], setting: dict[str, Any]
) -> Iterator[Case]:
    for kind, size in INTERFACES:
        if kind.lacks.isdisjoint(change):
            plain = {name: value for name, value in setting.items() if name not in kind.lacks}
            sides = (functools.partial(work, kind, size, own) for own in (plain | change, plain))
            yield Case(what, kind.label.format(size), _NO_OPTION, *sides)


def _through_evaluate(
    what: str, change: dict[str, Any], setting: dict[str, Any], against: str = _NO_OPTION
) -> Iterator[Case]:
    for races in _EVALUATED_RACES:
        sides = (functools.partial(_evaluations, races, own) for own in (setting | change, setting))
        yield Case(what, f"evaluate, {races} races", against, *sides)


def option_cases(option: str) -> Iterator[Case]:
    for label, value in values_to_try(option).items():
        what, change, setting = f"{option}: {label}", {option: value}, _setting_for(option, value)
        yield from _through_envs(what, _steps, change, setting)
        # A stretch may be too short for a race to end in it, so its beginning is timed apart.
        yield from _through_envs(f"reset, with {what}", _resets, change, setting)
        yield from _through_evaluate(what, change, setting)


def argument_cases() -> Iterator[Case]:
    for name, value in _ARGUMENTS.items():
        yield from _through_envs(f"{name}: {value}", _steps, {name: value}, {})


def _predictions(agent: Any, rows: int) -> Workload:
    driver, state = load_agent(agent), None
    observations, _ = Vector(rows).env.reset(seed=0)
    seen = observations[0] if rows == 1 else observations

    def workload() -> int:
        nonlocal state
        _, state = driver.predict(seen, state)
        return rows

    return workload


def agent_cases() -> Iterator[Case]:
    agents = {
        "a built-in script": "builtin:combined",
        "a network": "builtin:ppo",
        **_both_forms(users.sensible),
        "a class with memory": Smoothing,
        "a batched object": Batched(),
        "an SB3 model": to_sb3("builtin:ppo"),
    }
    against = "the same with sensible"
    for label, agent in agents.items():
        what, change = f"opponent: {label}", {"opponent": agent}
        yield from _through_envs(what, _steps, change, {})
        yield from _through_envs(f"reset, with {what}", _resets, change, {})
        yield from _through_evaluate(what, change, {})
        yield from _through_evaluate(f"agent: {label}", {"agent": agent}, {}, against)
        for rows in _PREDICTED_ROWS:
            sides = (functools.partial(_predictions, own, rows) for own in (agent, SENSIBLE))
            yield Case(f"agent: {label}", f"predict, a batch of {rows}", against, *sides)


def _setter_of(option: str) -> tuple[Callable[[Interface], object], dict[str, Any]]:
    """The call, and the arguments of an env that takes it."""
    value = next(iter(values_to_try(option).values()))
    setting = _setting_for(option, value) | {option: value}
    return lambda interface: interface.set_attr(option, value), setting


def _restorings(kind: type[Interface], size: int) -> Workload:
    snapshot = kind(size).own.snapshot()
    return _calls(lambda interface: interface.own.restore(snapshot), kind, size, {})


def _methods(kind: type[Interface], size: int) -> dict[str, dict[str, Callable[[], Workload]]]:
    """By what they are timed against."""

    def calls(call: Callable[[Interface], object], **options: Any) -> Callable[[], Workload]:
        return functools.partial(_calls, call, kind, size, options)

    mask = {"reset_mask": np.arange(size) % 2 == 0}
    waypoints = {"waypoints": [[50, 50], [350, 50]]}
    setters = {option: _setter_of(option) for option in CHANGEABLE}
    methods = {
        "a plain reset": {
            "reset with a seed": calls(lambda each: each.reset(seed=1)),
            "reset with a mask": calls(lambda each: each.reset(options=mask)),
            "reset with waypoints": calls(lambda each: each.reset(options=waypoints)),
        },
        "a step": {
            "reset": calls(lambda each: each.reset()),
            "set_opponent": calls(lambda each: each.own.set_opponent(SENSIBLE)),
            "set_noise": calls(lambda each: each.own.set_noise({"angle_std": 0.3})),
            **{f"set_attr of {name}": calls(call, **own) for name, (call, own) in setters.items()},
            "snapshot": calls(lambda each: each.own.snapshot()),
            "restore": functools.partial(_restorings, kind, size),
            "cars": calls(lambda each: each.own.cars),
        },
    }
    if size <= _MOST_RENDERED:
        rendering = calls(lambda each: each.env.render(), render_mode="rgb_array")
        methods["a step with pixels=256"] = {"render": rendering}
    return methods


def method_cases() -> Iterator[Case]:
    for kind, size in INTERFACES:
        plain = {
            "a plain reset": functools.partial(_resets, kind, size, {}),
            "a step": functools.partial(_steps, kind, size, {}),
            "a step with pixels=256": functools.partial(_steps, kind, size, {"pixels": 256}),
        }
        for against, methods in _methods(kind, size).items():
            for what, make in methods.items():
                if what not in kind.lacks:
                    yield Case(what, kind.label.format(size), against, make, plain[against])


def env_cases() -> Iterator[Case]:
    for option in OPTIONS:
        yield from option_cases(option)
    yield from argument_cases()
    yield from agent_cases()
    yield from method_cases()
