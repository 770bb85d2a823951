"""The table of experiments."""

from carrace_gym.experiments.believable import Habits, Noise
from carrace_gym.experiments.decision import Decision
from carrace_gym.experiments.difficulty import Adaptive, Rates, Rival
from carrace_gym.experiments.diversity import Drivers, Fronts
from carrace_gym.experiments.experiment import Experiment
from carrace_gym.experiments.imitation import Imitation
from carrace_gym.experiments.learning import Curriculum, Curves
from carrace_gym.experiments.racing import Controllers, League, Original, Parts
from carrace_gym.experiments.simulator import Circuits, Speed
from carrace_gym.experiments.stock import Stock

EXPERIMENTS: dict[str, Experiment] = {
    each.name: each
    for each in (
        *(Original(), Controllers(), Parts(), League(), Rates(), Habits(), Noise(), Adaptive()),
        *(Fronts(), Drivers(), Imitation(), Decision()),
        *(Stock(), Curves(), Curriculum(), Rival(), Circuits(), Speed()),
    )
}
