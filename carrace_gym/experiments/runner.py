"""Where an experiment runs, and at what size."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from carrace_gym.evaluation.comparison import compare
from carrace_gym.evaluation.scores import Evaluation, evaluate
from carrace_gym.reports.conditions import SOLO
from carrace_gym.runs.recipes import read_variants
from carrace_gym.sweeps.plan import make_job, verb_of
from carrace_gym.sweeps.running import run_jobs
from carrace_gym.validation.settings import merged

Size = TypeVar("Size")
Variant = Mapping[str, Any]

SEED = 1000  # no recipe or setting was chosen by looking at these races
_QUICK_RUNS = read_variants("quick")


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

    def races(self, full: int = 2000) -> dict[str, Any]:
        """Arguments for `evaluate` and its like."""
        return {"races": self.size(full, min(full, 64)), "seed": SEED, "threads": self.threads}

    def evaluate(
        self, agent: Any, opponent: Any = None, races: int = 2000, **options: Any
    ) -> Evaluation:
        return evaluate(agent, opponent, **self.races(races), **options)

    def headline_scores(self, runs: Sequence[Path]) -> list[list[float]]:
        """For each run, its score alone and its CompetitionScore."""
        standings = (compare([run], **self.races())[0] for run in runs)
        return [[each.results[SOLO].score.mean, each.competition_score.mean] for each in standings]

    def runs(
        self,
        variants: Mapping[str, Variant | Callable[[int], Variant]],
        seeds: int | Mapping[str, int],
        recordings: Sequence[Path] = (),
    ) -> dict[str, list[Path]]:
        """For each variant, the folder of a finished run for each seed. Quick takes one seed.

        A variant is its settings, or a function from the seed to them. `seeds` may have a count for
        each. Runs with the same seed meet the same races, so their differences can be paired.
        """
        jobs, counts = [], dict.fromkeys(variants, seeds) if isinstance(seeds, int) else seeds
        for label, variant in variants.items():
            for seed in range(self.size(counts[label], 1)):
                settings = variant(seed) if callable(variant) else variant
                verb = verb_of(settings) or "train"
                settings = merged(settings, self.size({}, _QUICK_RUNS[verb]) | {"seed": seed})
                jobs.append(make_job(verb, label, settings, recordings))
        outcomes = run_jobs(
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
