"""The two errors of imitation, from section II-D of van Hoorn et al."""

from carrace_gym.evolve.metrics import Metric

STEERING_ERROR = Metric(lambda measured: measured.command_errors[0], "min")
PEDAL_ERROR = Metric(lambda measured: measured.command_errors[1], "min")
