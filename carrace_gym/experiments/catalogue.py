"""The experiments by name. Each is imported when it is first asked for."""

import pkgutil

from carrace_gym.experiments.experiment import Experiment
from carrace_gym.validation.checks import look_up

EXPERIMENTS = {
    "original": "carrace_gym.papers.controllers.experiments:OriginalExperiment",
    "controllers": "carrace_gym.papers.controllers.experiments:ControllersExperiment",
    "operators": "carrace_gym.papers.controllers.operators_experiment:OperatorsExperiment",
    "parts": "carrace_gym.papers.controllers.parts_experiment:PartsExperiment",
    "league": "carrace_gym.papers.controllers.experiments:LeagueExperiment",
    "rates": "carrace_gym.papers.adaptive.rates_experiment:RatesExperiment",
    "habits": "carrace_gym.papers.humanlike.experiments:HabitsExperiment",
    "objectives": "carrace_gym.papers.humanlike.objectives_experiment:ObjectivesExperiment",
    "noise": "carrace_gym.papers.humanlike.experiments:NoiseExperiment",
    "adaptive": "carrace_gym.papers.adaptive.experiments:AdaptiveExperiment",
    "diversity": "carrace_gym.papers.diversity.experiments:FrontsExperiment",
    "walls": "carrace_gym.papers.diversity.experiments:WallsExperiment",
    "drivers": "carrace_gym.papers.diversity.experiments:DriversExperiment",
    "imitation": "carrace_gym.papers.imitation.experiment:ImitationExperiment",
    "transfer": "carrace_gym.papers.imitation.transfer_experiment:TransferExperiment",
    "indices": "carrace_gym.papers.decision.indices_experiment:IndicesExperiment",
    "decision": "carrace_gym.papers.decision.experiment:DecisionExperiment",
    "untuned": "carrace_gym.experiments.untuned:UntunedExperiment",
    "learner": "carrace_gym.experiments.learning:LearnerExperiment",
    "curriculum": "carrace_gym.experiments.learning:CurriculumExperiment",
    "rival": "carrace_gym.papers.adaptive.rival_experiments:RivalExperiment",
    "ladder": "carrace_gym.papers.adaptive.rival_experiments:LadderExperiment",
    "circuits": "carrace_gym.experiments.simulator:CircuitsExperiment",
    "clean-laps": "carrace_gym.experiments.simulator:CleanLapsExperiment",
    "fastest-laps": "carrace_gym.experiments.fastest_laps:FastestLapsExperiment",
    "blind-spots": "carrace_gym.experiments.blind_spots:BlindSpotsExperiment",
    "duels": "carrace_gym.experiments.duels:DuelsExperiment",
    "stalemate": "carrace_gym.experiments.stalemate:StalemateExperiment",
    "speed": "carrace_gym.experiments.timing.suite:SpeedExperiment",
}


def experiment_named(name: str) -> Experiment:
    kind: type[Experiment] = pkgutil.resolve_name(look_up("experiment", name, EXPERIMENTS))
    return kind(name)
