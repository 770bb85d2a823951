"""What an evolution run is to do."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, cast

import numpy as np

from carrace_gym.agents.families.networks.continuous import ContinuousMlp
from carrace_gym.agents.families.networks.mlp import Mlp
from carrace_gym.agents.families.table import EVOLVABLE, add_family
from carrace_gym.agents.family import Family
from carrace_gym.agents.loading import load_agent
from carrace_gym.evaluation.demonstrations import Demonstrations
from carrace_gym.evolve.coordinates import Coordinates, StandardisedInputs, TwoOutputs
from carrace_gym.evolve.measurements import check_race_count
from carrace_gym.evolve.metrics import (
    COMMAND_ERRORS,
    HISTOGRAMS,
    RETURN,
    SCORE,
    add_objective,
    parsed,
    uses,
)
from carrace_gym.evolve.objective import Objective
from carrace_gym.evolve.optimisers.base import Optimiser
from carrace_gym.evolve.optimisers.cmaes import FULL_COVARIANCE_UP_TO
from carrace_gym.evolve.optimisers.table import add_optimiser, optimiser_named
from carrace_gym.runs.recipes import read_variants
from carrace_gym.runs.settings import RunSettings, spelled_out
from carrace_gym.runtime.plugins import find
from carrace_gym.sim.car.actions import STICKS
from carrace_gym.sim.circuits.ground import Circuits
from carrace_gym.sim.functions.behaviour import Summary, summary_of
from carrace_gym.sim.functions.compiling import sample_genome
from carrace_gym.sim.observation.layouts import FIELD_LAYOUT, described
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.validation.checks import between
from carrace_gym.validation.settings import build, merged

_MOST = 100_000
_Amount = Annotated[int, between(1, _MOST)]
_TUNED = read_variants("evolve")
_STRATEGIES = ("es", "pruning-es")
FINALISTS = 20  # with one objective: how many favourites race for the result


@dataclass(frozen=True, kw_only=True)
class Evolution(RunSettings):
    """An evolution run's settings. The default family is the ground's."""

    family: str = ""
    family_settings: Mapping[str, Any] = field(default_factory=dict)
    optimiser: str = ""
    optimiser_settings: Mapping[str, Any] = field(default_factory=dict)
    objectives: tuple[str, ...] = (SCORE,)
    target: str | Mapping[str, Any] = "human"  # the habits that the histograms compare with
    standardised_inputs: bool | None = None  # by default, for an mlp under an es
    two_outputs: bool = False  # whether the search takes an mlp for one with two outputs
    forward_bias: Annotated[float, between(-100, 100)] = 2.0  # on the first of those two
    start_from: str | None = None  # an agent of the same family
    supervised_seeding: bool = False
    generations: _Amount = 200
    races: _Amount = 5  # a genome, against each opponent, in each generation
    race_steps: _Amount | None = None  # cuts the races of the fitness short, but not the curve's
    selection_races: _Amount = 200  # a finalist, against each fixed opponent

    def __post_init__(self) -> None:
        if self.family:
            env, race = find("family", self.family, EVOLVABLE).suited_race(self.env, self.race)
            self._fill_in(env=env, race=race)
        super().__post_init__()
        self.refuse_pixels()
        self._fill_in_family()
        family = self.make_family()
        if self.supervised_seeding and not family.supervised_trainer:
            raise ValueError("supervised_seeding is for the elman family.")
        if self.start_from is not None and (self.supervised_seeding or family.grammar):
            raise ValueError("start_from works neither with trees nor with supervised_seeding.")
        self._fill_in_optimiser()
        is_a_network = isinstance(family, Mlp)
        if self.standardised_inputs is None and is_a_network and self.optimiser in _STRATEGIES:
            self._fill_in(standardised_inputs=True)
        if self.standardised_inputs and not is_a_network:
            raise ValueError("standardised_inputs is for the families mlp and yielding.")
        if self.two_outputs and (self.family != Mlp.name or self.start_from):
            raise ValueError("two_outputs is for the family mlp, with no start_from.")
        optimiser = self.make_optimiser()
        opponents = len(self.opponents)
        asked = optimiser.population * (2 if getattr(optimiser, "rescore_parents", False) else 1)
        check_race_count(asked, opponents, self.races)
        finalists = optimiser.population if len(self.objectives) > 1 else FINALISTS
        check_race_count(min(finalists, optimiser.population), opponents, self.selection_races)

    def check_all_is_used(self, has_recordings: bool) -> None:
        """Refuse a target or recordings that would change nothing. A front keeps both errors."""
        is_a_front = len(self.objectives) > 1
        keeps_habits = uses(self.objectives, (*HISTOGRAMS, "likeness"))
        if self.target != "human" and not (
            keeps_habits or (is_a_front and not self.config.circuits)
        ):
            raise ValueError(
                "A target needs an objective that uses it: histo1, histo2 or likeness."
            )
        is_compared = is_a_front or uses(self.objectives, COMMAND_ERRORS)
        if has_recordings and not (is_compared or self.supervised_seeding):
            raise ValueError(
                "Recordings need an objective that uses them, steering_error or pedal_error; or "
                "supervised_seeding."
            )

    def _fill_in_family(self) -> None:
        """Spell the defaults out, so that a stored run does not depend on them."""
        layout = self.config.layout
        defaults: Mapping[str, Any] = {}
        is_default = not self.family
        if is_default:
            name, defaults = self.config.ground.default_family
            if self.config.ground.actions is STICKS or self.config.observe:  # it needs a network
                name, defaults = Circuits.default_family
            self._fill_in(family=name)
        if self.config.ground.actions is STICKS and (is_default or self.family == Mlp.name):
            self._fill_in(family=ContinuousMlp.name)
        kind = find("family", self.family, EVOLVABLE)
        suited = kind.suited_settings(layout, self.config.ground.actions)
        family = build(kind, {**defaults, **suited, **self.family_settings}, kind.name)
        if family.layouts and not any(map(layout.begins_with, family.layouts)):
            raise ValueError(
                f"The family {self.family} reads the observation of {described(family.layouts)}, "
                f"and this run has that of {layout}."
            )
        self._fill_in(family_settings=dataclasses.asdict(family))

    def _fill_in_optimiser(self) -> None:
        several = len([parsed(each) for each in self.objectives]) > 1
        if not self.optimiser:
            # Where cma can keep a full covariance it does best, and es does on larger networks.
            family = self.make_family()
            single = "cma" if family.genes <= FULL_COVARIANCE_UP_TO else "es"
            is_new_network = self.family == Mlp.name and not self.start_from
            if is_new_network and self.config.layout == FIELD_LAYOUT:
                single = "pruning-es"
            self._fill_in(optimiser=family.own_optimiser or ("nsga2" if several else single))
        optimiser = self.make_optimiser()
        if len(self.config.circuits) > 1 and hasattr(optimiser, "rescore_parents"):
            # Parents that once drew quick circuits would otherwise never be beaten.
            settings = {"rescore_parents": True, **self.optimiser_settings}
            self._fill_in(optimiser_settings=settings)
            optimiser = self.make_optimiser()
        if several and not optimiser.many_objectives:
            raise ValueError(
                f"Several objectives need pareto or nsga2, for example; not {self.optimiser}."
            )
        self._fill_in(optimiser_settings=dataclasses.asdict(optimiser))

    def make_family(self) -> Family:
        return build(find("family", self.family, EVOLVABLE), self.family_settings, self.family)

    def family_results(self) -> Numbers:
        """What some fixed genomes do in the sample races."""
        family = self.make_family()
        genomes = (family.gene_scales() * sample_genome(family.genes, which) for which in range(4))
        return family.results(genome.astype(np.float32) for genome in genomes)

    def family_behaviour(self) -> Summary | None:
        """By this, a checkpoint and a sweep know a user's family."""
        return None if self.make_family().is_built_in else summary_of(self.family_results)

    def make_coordinates(self) -> Coordinates:
        family: Any = self.make_family()
        whole = (
            StandardisedInputs(family, self) if self.standardised_inputs else Coordinates(family)
        )
        return TwoOutputs(family, whole, self.forward_bias) if self.two_outputs else whole

    @property
    def fitness_steps(self) -> int:
        """The length of a generation's races."""
        whole = cast(int, self.config.max_episode_steps)
        return min(self.race_steps or whole, whole)

    def make_objective(self, threads: int, demonstrations: Demonstrations | None) -> Objective:
        shared = [*RunSettings.names(), "races", "objectives", "target"]
        flat = self.flat()
        settings = {name: flat[name] for name in shared}
        if self.race_steps:
            settings["max_episode_steps"] = self.fitness_steps
        return Objective(threads=threads, demonstrations=demonstrations, **settings)

    def make_optimiser(self) -> Optimiser:
        return build(optimiser_named(self.optimiser), self.optimiser_settings, self.optimiser)


def evolution_from(settings: Mapping[str, Any]) -> Evolution:
    """A family may be a class or a `Family`, an optimiser a class, and an objective a function."""
    named = spelled_out(settings)
    if named.get("reward"):
        named.setdefault("objectives", [RETURN])
    if named.get("start_from") and "family_settings" not in named:
        earlier = getattr(load_agent(named["start_from"]), "family", None)
        if earlier and not earlier.genes:
            raise ValueError(f"Evolution cannot start from {named['start_from']}: it has no genes.")
        if earlier and (named.get("family") or earlier.name) == earlier.name:
            named["family"] = earlier
    if isinstance(family := named.get("family"), Family):
        own = dataclasses.asdict(family) | named.get("family_settings", {})
        named |= {"family": type(family), "family_settings": own}
    if named.get("seconds") is not None:
        named.setdefault("generations", _MOST)
    for setting, add in (("family", add_family), ("optimiser", add_optimiser)):
        if isinstance(kind := named.get(setting), type):
            add(kind)
            named[setting] = kind.name  # type: ignore[attr-defined]
    if isinstance(objectives := named.get("objectives"), list | tuple):
        functions: list[Any] = list(filter(callable, objectives))
        for function in functions:
            add_objective(function.__name__, function)
        named["objectives"] = [each.__name__ if callable(each) else each for each in objectives]
    evolution = Evolution.of(named, "evolution")
    layout = evolution.config.layout.name
    tuned = _TUNED.get(f"{evolution.family} by {evolution.optimiser} on {layout}")
    return Evolution.of(merged(tuned, named), "evolution") if tuned else evolution
