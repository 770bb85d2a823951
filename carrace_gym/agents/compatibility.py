"""Whether an agent was made for a race's observation and actions."""

from collections.abc import Iterable

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.interface import Agent
from carrace_gym.agents.python.adapters import PythonAgent
from carrace_gym.sim.actions import STICKS
from carrace_gym.sim.config import DEFAULTS, RaceConfig
from carrace_gym.sim.layouts import Layout, described


def layouts_of(agent: Agent | None) -> tuple[Layout, ...]:
    """The observations that it was made for, or none if it takes any."""
    if isinstance(agent, Controller):
        return agent.family.layouts
    return agent.layouts if isinstance(agent, PythonAgent) else ()


def uses_sticks(agent: Agent | None) -> bool:
    described_by = agent.family if isinstance(agent, Controller) else agent
    return getattr(described_by, "actions", None) is STICKS


def _part_for(agent: Agent | None, layout: Layout) -> Layout | None:
    own = layouts_of(agent)
    return layout if layout in own or not own else next(filter(layout.begins_with, own), None)


def own_layout(agent: Agent | None, layout: Layout) -> Layout:
    """What it is shown of a race's observation: all, or the start that it was made for."""
    if part := _part_for(agent, layout):
        return part
    kind = getattr(agent.family if isinstance(agent, Controller) else agent, "name", "")
    own = layouts_of(agent)
    raise ValueError(
        f"This {kind} agent was made for the observation of {described(own)}, and this "
        f"race has that of {layout}. Race it with {own[0].arguments}."
    )


def check_layout(agents: Iterable[Agent | None], layout: Layout) -> None:
    for agent in agents:
        own_layout(agent, layout)


def suited_to(config: RaceConfig, agents: Iterable[Agent | None]) -> RaceConfig:
    """Give the sensors and the controls that the agents need, where the config leaves them open."""
    agents = list(agents)
    if any(map(uses_sticks, agents)):
        config = config.changed(actions=STICKS.name)
    for wanted in (config.layout, *(each for agent in agents for each in layouts_of(agent))):
        if bool(wanted.rangefinders) == bool(config.circuits):
            changes = {
                name: value
                for name, value in wanted.options().items()
                if getattr(config, name) == DEFAULTS[name] != value
            }
            changed = config.changed(**changes) if changes else config
            if all(_part_for(agent, changed.layout) for agent in agents):
                return changed
    return config
