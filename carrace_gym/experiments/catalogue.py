"""The table of experiments."""

from carrace_gym.experiments import (
    believable,
    blind_spots,
    decision,
    difficulty,
    diversity,
    fastest_laps,
    imitation,
    learning,
    objectives,
    racing,
    rival,
    simulator,
    stock,
    tuning,
    variations,
)
from carrace_gym.experiments.experiment import Experiment

_IN_ORDER = (
    *(
        racing.OriginalExperiment,
        racing.ControllersExperiment,
        tuning.OperatorsExperiment,
        racing.PartsExperiment,
    ),
    *(racing.LeagueExperiment, difficulty.RatesExperiment, believable.HabitsExperiment),
    *(
        objectives.ObjectivesExperiment,
        believable.NoiseExperiment,
        difficulty.AdaptiveExperiment,
        diversity.FrontsExperiment,
    ),
    *(
        diversity.DriversExperiment,
        imitation.ImitationExperiment,
        tuning.IndicesExperiment,
        decision.DecisionExperiment,
    ),
    *(
        stock.StockExperiment,
        stock.StockSacExperiment,
        stock.StockCircuitExperiment,
        learning.LearnerExperiment,
        learning.CurvesExperiment,
    ),
    *(learning.RecipesExperiment, learning.CurriculumExperiment),
    *(
        rival.RivalExperiment,
        rival.LadderExperiment,
        simulator.CircuitsExperiment,
        simulator.CleanLapsExperiment,
        fastest_laps.FastestLapsExperiment,
        blind_spots.BlindSpotsExperiment,
    ),
    *(variations.ControlsExperiment, variations.PhysicsExperiment, simulator.SpeedExperiment),
)
EXPERIMENTS: dict[str, Experiment] = {each.name: each() for each in _IN_ORDER}
