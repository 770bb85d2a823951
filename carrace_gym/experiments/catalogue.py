"""The table of experiments."""

from carrace_gym.experiments import (
    believable,
    decision,
    difficulty,
    diversity,
    imitation,
    learning,
    racing,
    simulator,
    stock,
    variations,
)
from carrace_gym.experiments.experiment import Experiment

_IN_ORDER = (
    *(racing.OriginalExperiment, racing.ControllersExperiment, racing.PartsExperiment),
    *(racing.LeagueExperiment, difficulty.RatesExperiment, believable.HabitsExperiment),
    *(believable.NoiseExperiment, difficulty.AdaptiveExperiment, diversity.FrontsExperiment),
    *(diversity.DriversExperiment, imitation.ImitationExperiment, decision.DecisionExperiment),
    *(
        stock.StockExperiment,
        stock.StockSacExperiment,
        learning.LearnerExperiment,
        learning.CurvesExperiment,
    ),
    *(learning.RecipesExperiment, learning.CurriculumExperiment),
    *(difficulty.RivalExperiment, simulator.CircuitsExperiment, simulator.CleanLapsExperiment),
    *(variations.ControlsExperiment, variations.PhysicsExperiment, simulator.SpeedExperiment),
)
EXPERIMENTS: dict[str, Experiment] = {each.name: each() for each in _IN_ORDER}
