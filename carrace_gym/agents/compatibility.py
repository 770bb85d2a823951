"""Whether an agent was made for a race's observation and actions."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.interface import Agent
from carrace_gym.agents.python.adapters import PythonAgent
from carrace_gym.sim.car.actions import STICKS
from carrace_gym.sim.config import DEFAULTS, LONGEST_SKIP, RaceConfig, race_config
from carrace_gym.sim.functions.behaviour import found
from carrace_gym.sim.functions.records import ENTRIES, CarFunction, Record, stored_function
from carrace_gym.sim.functions.trials import entries_added_by
from carrace_gym.sim.observation.layouts import Layout, described
from carrace_gym.sim.pixels.options import Pixels, checked_pixels
from carrace_gym.sim.presets import CIRCUIT_SENSORS
from carrace_gym.validation.checks import whole_number

# The values of each option that a user has not chosen: the default, or that of the circuits' ids.
_LEFT_OPEN = {name: (usual, CIRCUIT_SENSORS.get(name, usual)) for name, usual in DEFAULTS.items()}


def _kind_of(agent: Agent | None) -> object:
    """What has its `name`, `layouts` and `actions`."""
    return agent.family if isinstance(agent, Controller) else agent


def layouts_of(agent: Agent | None) -> tuple[Layout, ...]:
    """The observations that it was made for, or none if it takes any."""
    return getattr(_kind_of(agent), "layouts", ())


def uses_sticks(agent: Agent | None) -> bool:
    return getattr(_kind_of(agent), "actions", None) is STICKS


class TrainedWith(NamedTuple):
    observe: CarFunction | None = None
    frame_skip: int = 1
    pixels: Pixels | None = None


def trained_with(agent: Agent | None) -> TrainedWith:
    """The added entries, the frame skip and the pixels in its `made`, with which it is raced."""
    made = getattr(agent, "made", {})
    if "doubt" in made:
        raise ValueError(str(made["doubt"]))
    settings = made.get("settings")
    if not isinstance(settings, dict):
        return TrainedWith()
    observe = stored_function(settings.get(ENTRIES), ENTRIES)
    if observe and observe.code is None:  # from now on, the agent holds the function that it found
        observe = found(observe, ENTRIES)
        settings[ENTRIES] = Record.holding(observe, settings[ENTRIES])
    skip = settings.get("frame_skip")
    skip = 1 if skip in (None, 1) else whole_number("frame_skip", skip, 1, LONGEST_SKIP)
    return TrainedWith(observe, skip, checked_pixels(settings.get("pixels")))


def pixels_for(agent: Agent | None, otherwise: Pixels | None) -> Pixels | None:
    """The frames that it is shown: its own, or else the race's if it states no observation."""
    if not isinstance(agent, PythonAgent) or not hasattr(agent.code, "predict"):
        return None  # a function of `Readings` is given those
    return trained_with(agent).pixels or (None if agent.layouts else otherwise)


def _part_for(agent: Agent | None, layout: Layout) -> Layout | None:
    """The observation that it can be shown in a race that has this one, if there is any."""
    own = layouts_of(agent)
    if not own:
        observe = trained_with(agent).observe
        return layout.with_added(entries_added_by(observe, layout)) if observe else layout
    if layout in own:
        return layout
    if own[0].added and trained_with(agent).observe:  # it needs only the same sensors
        return next((each for each in own if layout.begins_with(each.base)), None)
    return next(filter(layout.begins_with, own), None)


def own_layout(agent: Agent | None, layout: Layout) -> Layout:
    """What it is shown of a race's observation: all, or the start that it was made for."""
    if part := _part_for(agent, layout):
        return part
    kind = getattr(_kind_of(agent), "name", "")
    own = layouts_of(agent)
    raise ValueError(
        f"This {kind} agent was made for the observation of {described(own)}, and this "
        f"race has that of {layout}. Race it with {own[0].arguments}."
    )


def check_layout(agents: Iterable[Agent | None], layout: Layout) -> None:
    for agent in agents:
        own_layout(agent, layout)


def race_for(agents: Iterable[Any], options: Mapping[str, Any]) -> RaceConfig:
    """As `race_config`. On a circuit with no id, one that takes any observation gets the usual."""
    stated = [options.get(name) for name in ("env", "config", *CIRCUIT_SENSORS)]
    is_open = options.get("circuit") is not None and all(each is None for each in stated)
    sensors = CIRCUIT_SENSORS if is_open and not all(map(layouts_of, agents)) else {}
    return race_config(**{**options, **sensors})


def suited_to(config: RaceConfig, agents: Iterable[Agent | None]) -> RaceConfig:
    """Give the sensors and the controls that the agents need, where the config leaves them open."""
    agents = list(agents)
    if any(map(uses_sticks, agents)):
        config = config.changed(actions=STICKS.name)
    for wanted in (config.layout, *(each for agent in agents for each in layouts_of(agent))):
        if bool(wanted.rangefinders) != bool(config.circuits):
            continue  # it is of the other ground
        changes = {
            name: value
            for name, value in wanted.options().items()
            if value != getattr(config, name) and getattr(config, name) in _LEFT_OPEN[name]
        }
        changed = config.changed(**changes) if changes else config
        if all(_part_for(agent, changed.layout) for agent in agents):
            return changed
    return config
