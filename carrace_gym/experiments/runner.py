"""Where an experiment runs, and at what size."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict, TypeVar, Unpack

from carrace_gym.agents.interface import AgentLike
from carrace_gym.evaluation.scores import Evaluation, EvaluationOptions, evaluate
from carrace_gym.runs.recipes import read_variants
from carrace_gym.sweeps.plan import make_job, verb_of
from carrace_gym.sweeps.running import make_runs
from carrace_gym.validation.settings import SettingsTable, merged

Size = TypeVar("Size")

SEED = 1000  # no recipe or setting was chosen by looking at these races
UNSEEN = "generated-1000..1199"  # no bundled agent was trained on these circuits
_QUICK_RUNS = read_variants("quick")


class Races(TypedDict):
    """Arguments for `evaluate` and its like."""

    races: int
    seed: int
    threads: int | None


@dataclass(frozen=True)
class Runner:
    """The quick form takes the same steps as the full one, with few races and short runs."""

    folder: Path  # for the runs, which are not made twice
    quick: bool = False
    threads: int | None = None
    scheduler: str | None = None
    tell: Callable[[str], object] = lambda _: None  # is told what has been done

    def size(self, full: Size, quick: Size) -> Size:
        return quick if self.quick else full

    def races(self, full: int = 2000) -> Races:
        return {"races": self.size(full, min(full, 64)), "seed": SEED, "threads": self.threads}

    def evaluate(
        self,
        agent: AgentLike,
        opponent: AgentLike | None = None,
        races: int = 2000,
        **options: Unpack[EvaluationOptions],
    ) -> Evaluation:
        return evaluate(agent, opponent, **self.races(races), **options)

    def runs(
        self,
        variants: Mapping[str, SettingsTable],
        seeds: int | Mapping[str, int],
        recordings: Sequence[Path] = (),
    ) -> dict[str, list[Path]]:
        """For each variant, the folder of a finished run for each seed. Quick takes one seed.

        `seeds` may have a count for each variant. Runs with the same seed meet the same races, so
        their differences can be paired.
        """
        jobs = []
        for label, variant in variants.items():
            verb = verb_of(variant) or "train"
            settings = merged(variant, _QUICK_RUNS[verb]) if self.quick else variant
            count = seeds if isinstance(seeds, int) else seeds[label]
            for seed in range(self.size(count, 1)):
                jobs.append(make_job(verb, label, {**settings, "seed": seed}, recordings))
        outcomes = make_runs(
            self.folder,
            jobs,
            workers=None if self.scheduler else self.threads,
            scheduler=self.scheduler,
            report=lambda outcome: self.tell(
                f"{outcome.label}, seed {outcome.seed}: {outcome.status}"
            ),
        )
        for outcome in outcomes:
            if outcome.error is not None:
                raise ValueError(f"The run {outcome.folder} failed: {outcome.error}")
        return {label: [o.folder for o in outcomes if o.label == label] for label in variants}
