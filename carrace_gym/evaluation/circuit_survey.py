"""The sizes of some circuits, and agents' scores on each."""

from collections.abc import Mapping, Sequence
from typing import Any

from carrace_gym.agents.interface import Agent
from carrace_gym.evaluation.comparison import cross_scores
from carrace_gym.reports.conditions import Provenance
from carrace_gym.reports.tables import Record, Table, Tabular, shown
from carrace_gym.sim.circuits.circuit import METRES_A_PIXEL, Circuit
from carrace_gym.sim.config import race_config


class CircuitSurvey(Tabular):
    """Each agent races alone. There may be no agents. The other arguments are as for `evaluate`."""

    def __init__(
        self,
        circuits: Sequence[Circuit],
        agents: Mapping[str, Agent],
        races: int,
        seed: int,
        threads: int | None,
        **options: Any,
    ) -> None:
        self.circuits = circuits
        arguments = {"races": races, "seed": seed, "threads": threads, **options}
        self.scores = cross_scores(agents, circuits, **arguments) if agents else {}
        config = race_config(circuit=circuits, **options)
        self.provenance = Provenance.of(config, races, seed, agents)

    def summary(self) -> list[Record]:
        return [
            {
                "name": circuit.name,
                "metres": circuit.length * METRES_A_PIXEL,
                "mean_width_metres": circuit.mean_width * METRES_A_PIXEL,
                "lap_score": circuit.lap_score,
                "scores": {agent: vars(row[index]) for agent, row in self.scores.items()},
                **(vars(self.provenance) if self.scores else {}),
            }
            for index, circuit in enumerate(self.circuits)
        ]

    def tables(self) -> list[Table]:
        rows = [
            [
                each["name"],
                f"{each['metres']:,.0f}",
                f"{each['mean_width_metres']:.1f}",
                f"{each['lap_score']:.1f}",
                *map(shown, each["scores"].values()),
            ]
            for each in self.summary()
        ]
        header = ["Circuit", "Metres", "Width", "A lap's progress", *self.scores]
        note = f"Scores alone, with 95% intervals; {self.provenance.without_pooling()}"
        return [Table("Circuits", header, rows, note if self.scores else "")]
