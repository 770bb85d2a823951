"""Whether an agent was made for a race's observation."""

from collections.abc import Iterable

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.interface import Agent
from carrace_gym.agents.python.adapters import PythonAgent
from carrace_gym.sim.config import RaceConfig
from carrace_gym.sim.layouts import CIRCUIT_LAYOUTS, LAYOUTS, Layout, described


def layouts_of(agent: Agent | None) -> tuple[Layout, ...]:
    if isinstance(agent, Controller):
        return agent.family.layouts
    return agent.layouts if isinstance(agent, PythonAgent) else tuple(LAYOUTS.values())


def check_layout(agents: Iterable[Agent | None], layout: Layout) -> None:
    for agent in agents:
        if layout not in (own := layouts_of(agent)):
            kind = getattr(agent.family if isinstance(agent, Controller) else agent, "name", "")
            raise ValueError(
                f"This {kind} agent was made for the observation of {described(own)}, and this "
                f"race has that of {layout}. Race it with {own[0].arguments}."
            )


def with_agents_rangefinders(config: RaceConfig, agents: Iterable[Agent | None]) -> RaceConfig:
    """Unless the config says how many rangefinders, a circuit gets those that the agents need."""
    if not config.circuits or config.rangefinders is not None:
        return config
    own = [layouts_of(agent) for agent in agents]
    suitable = (layout for layout in CIRCUIT_LAYOUTS if all(layout in each for each in own))
    return config.changed(rangefinders=next(suitable, CIRCUIT_LAYOUTS[0]).rangefinders)
