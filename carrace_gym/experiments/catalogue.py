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
    tuning,
    untuned,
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
    *(untuned.UntunedExperiment, learning.LearnerExperiment, learning.CurriculumExperiment),
    *(
        rival.RivalExperiment,
        rival.LadderExperiment,
        simulator.CircuitsExperiment,
        simulator.CleanLapsExperiment,
        fastest_laps.FastestLapsExperiment,
        blind_spots.BlindSpotsExperiment,
    ),
    simulator.SpeedExperiment,
)
EXPERIMENTS: dict[str, Experiment] = {each.name: each() for each in _IN_ORDER}
