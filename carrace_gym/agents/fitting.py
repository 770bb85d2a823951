"""Whether an agent was made for a race's readings."""

from collections.abc import Iterable

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.interface import Agent
from carrace_gym.sim.layouts import CIRCUIT_LAYOUTS, LAYOUT_OF_WIDTH, LAYOUTS, Layout, described


def layouts_of(agent: Agent | None) -> tuple[Layout, ...]:
    """A Stable-Baselines3 model tells by its space. An agent that does not tell gets any."""
    if isinstance(agent, Controller):
        return agent.family.layouts
    shape = getattr(getattr(agent, "observation_space", None), "shape", None)
    if shape and shape[-1] in LAYOUT_OF_WIDTH:
        return (LAYOUT_OF_WIDTH[shape[-1]],)
    return tuple(LAYOUTS.values())


def check_readings(agents: Iterable[Agent | None], layout: Layout) -> None:
    for agent in agents:
        if layout not in (own := layouts_of(agent)):
            kind = agent.family.name if isinstance(agent, Controller) else type(agent).__name__
            raise ValueError(
                f"This {kind} agent was made for the readings of {described(own)}, and this race "
                f"has those of {described([layout])}. Race it with {own[0].arguments}."
            )


def rangefinders_for(agents: Iterable[Agent | None]) -> int:
    """The count that all of them can drive by on a circuit; or else the default."""
    own = [layouts_of(agent) for agent in agents]
    fitting = (layout for layout in CIRCUIT_LAYOUTS if all(layout in each for each in own))
    return next(fitting, CIRCUIT_LAYOUTS[0]).rangefinders
