"""carrace bench"""

from carrace_gym.cli.options import AsJson
from carrace_gym.cli.output import progress_bar, show
from carrace_gym.experiments.benchmarks.suite import STAGES, benchmark
from carrace_gym.reports.tables import cost_table, speed_table
from carrace_gym.validation.checks import real_number


def command(
    *,
    seconds: float = 3.0,
    circuit: str | None = None,
    quick: bool = False,
    as_json: AsJson = False,
) -> None:
    """Measure the speed beside Gymnasium's CartPole. Run it on an idle machine.

    Args:
        seconds: The time spent on each ratio.
        circuit: A large circuit, such as Monza's file, to time beside a small one.
        quick: Leave out the start-up times, the memory and the evolution runs.
    """
    real_number("seconds", seconds, 0, 3600)
    with progress_bar("measure", STAGES) as advance:
        result = benchmark(seconds, quick, circuit, advance)
    costs = [cost_table(result["costs"])] if result["costs"] else []
    show(as_json, result, speed_table(result["speeds"]), *costs)
