"""Human-like driving: chapter 6 of the thesis."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import scipy

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.interface import AgentLike
from carrace_gym.evaluation.habits import HUMAN, Habits, target_habits
from carrace_gym.evolve.front import load_front
from carrace_gym.evolve.metrics import HISTOGRAMS
from carrace_gym.experiments.experiment import Claim, Experiment, Plots, Result, grid
from carrace_gym.experiments.runner import Races, Runner
from carrace_gym.papers import THESIS
from carrace_gym.papers.claims import apart, lead, within
from carrace_gym.papers.humanlike.habits import habits
from carrace_gym.reports import plots
from carrace_gym.reports.tables import Table, shown
from carrace_gym.runs.recipes import read_recipe, read_variants
from carrace_gym.sim.tracks import TRACKS
from carrace_gym.stats.estimates import estimate

RECIPE = read_recipe("builtin:thesis-front")
COMPETENT = 15  # the lowest score of the thesis's player
_FULL_NOISE = "both, with growth"
_COMPARED = ("none", _FULL_NOISE)  # by the claims, so they get more runs
_NOISES = read_variants("noise")
TABLE_6_5 = {"h1l": 18.0, "h2l": 17.4, "h1h": 20.6, "h2h": 20.7}  # scores on the training track
_SECTION = "Section 6.6.3"
# Its means over the test tracks: the share of the training score, and thousands of Histo1 error.
_LIKEST = {"h1l": ("0.86", "17"), "h2l": ("0.90", "7")}
_WORST = np.array([0.0, 6.0])  # the hypervolume's corner: no points, and an error of a million


def _habits_on(track: str, agent: AgentLike, races: Races) -> Habits:
    """From both seats, as a run evolves it: with no noise, one seat is only one race."""
    return habits(agent, waypoints=track, seat="random", **races)


def on_its_track(agent: AgentLike, histogram: str, races: Races) -> dict[str, float]:
    """Its score, and its error on that histogram, on the track that it was evolved on."""
    found = _habits_on(RECIPE["waypoints"], agent, races).mean()
    error = found.errors(HUMAN["human"])[HISTOGRAMS.index(histogram)]
    return {"score": float(found.score), histogram: float(error)}


def front_ends(histogram: str, runs: Iterable[Path], least: float) -> dict[str, Controller]:
    """The most human of the competent members, and the highest scorer, by their selection races."""
    members = [member for run in runs for member in load_front(run).members]
    best = max(members, key=lambda member: member.score)
    competent = [member for member in members if member.score >= min(least, best.score)]
    likest = min(competent, key=lambda member: member.figures[histogram])
    return {f"h{histogram[-1]}l": likest.agent, f"h{histogram[-1]}h": best.agent}


def _on_each_track(runner: Runner, agent: AgentLike) -> list[list[Result]]:
    """For each track: its score, and its errors on Histo1 and Histo2."""
    found = (_habits_on(track, agent, runner.races(200)) for track in TRACKS)
    figures = ((each.score, *each.errors(HUMAN["human"])) for each in found)
    return [[vars(estimate(figure)) for figure in own] for own in figures]


def _generalisation(tracks: Result, how: str) -> Iterator[Claim]:
    """As in the thesis, there is one driver of each kind. The intervals are over tracks 2 to 5."""
    errors = []
    for name, (share, error) in _LIKEST.items():
        scores, own, _ = np.transpose([[each["mean"] for each in row] for row in tracks[name]])
        errors.append(own[1:] / 1000)
        what = f"{name.upper()}, {how}: the share of its score on track 1 that it has on the others"
        yield within(_SECTION, what, share, estimate(scores[1:] / (scores[0] or 1)), 0.75)
        what = f"{name.upper()}, {how}: its Histo1 error on the others, in thousands"
        yield within(_SECTION, what, error, estimate(errors[-1]), most=100)
    yield lead(_SECTION, f"Thousands by which H2L errs less than H1L, {how}", *errors)


class HabitsExperiment(Experiment):
    """The action histograms of the bundled drivers, beside those of the thesis's player."""

    paper = THESIS
    edition = 2

    def measure(self, runner: Runner) -> Result:
        drivers = ("h1l", "h1h", "h2l", "h2h", "humanlike", "sensible", "champion")
        found = {name: habits(name, **runner.races(200)).mean() for name in drivers}
        found["human"] = HUMAN["human"]
        return {
            "alone": {name: each.plain() for name, each in found.items()},
            "tracks": {name: _on_each_track(runner, name) for name in _LIKEST},
        }

    def tables(self, result: Result) -> dict[str, Table]:
        rows = {}
        for name, each in result["alone"].items():
            histo1, histo2 = target_habits(each).errors(HUMAN["human"])
            rows[name] = f"{each['score']:.1f}", f"{histo1:,.0f}", f"{histo2:,.0f}"
        return {self.name: grid(["Driver", "Score", "Histo1 error", "Histo2 error"], rows)}

    def plots(self, result: Result) -> Plots:
        from carrace_gym.papers.humanlike.plots import habits_plot  # needs the render extra

        names = ("champion", "h2l", "humanlike", "human")
        return {"habits": habits_plot({k: target_habits(result["alone"][k]) for k in names})}

    def claims(self, result: Result) -> list[Claim]:
        what = "Believability of H1L and H2L"
        return [
            *_generalisation(result["tracks"], "evolved on random waypoints"),
            apart("Table 6.8", what, "0.63 and 0.58", "", "no one has rated our drivers"),
        ]


def _volumes(runs: Iterable[Result]) -> list[float]:
    return [run["hypervolume"] for run in runs]


class NoiseExperiment(Experiment):
    """Section 6.6: fronts with and without sensor noise, and their ends on unseen tracks."""

    paper = THESIS
    extras = ("evolve",)
    edition = 3

    def measure(self, runner: Runner) -> Result:
        variants = {
            f"{histogram}, {noise}": RECIPE | own | {"objectives": ["score", histogram]}
            for histogram in HISTOGRAMS
            for noise, own in _NOISES.items()
        }
        runs = runner.runs(variants, {k: 16 if k.endswith(_COMPARED) else 6 for k in variants})
        fronts = {
            histogram: {
                noise: [
                    self._front(runner, histogram, run) for run in runs[f"{histogram}, {noise}"]
                ]
                for noise in _NOISES
            }
            for histogram in HISTOGRAMS
        }
        agents: dict[str, AgentLike] = {}
        for histogram in HISTOGRAMS:
            agents |= front_ends(histogram, runs[f"{histogram}, {_FULL_NOISE}"], COMPETENT)
        alone = runner.runs({"score only": RECIPE | {"objectives": ["score"]}}, seeds=1)
        agents["score only"] = alone["score only"][0]
        tracks = {name: _on_each_track(runner, agent) for name, agent in agents.items()}
        return {"fronts": fronts, "tracks": tracks}

    def _front(self, runner: Runner, histogram: str, run: Path) -> Result:
        """A front's (error, score) points, measured anew on its track, and its hypervolume."""
        from pymoo.indicators.hv import HV

        points = []
        for member in load_front(run).members:
            found = on_its_track(member.agent, histogram, runner.races(50))
            points.append((round(found[histogram]), round(found["score"], 2)))
        errors, scores = np.transpose(points)
        volume = HV(ref_point=_WORST)(np.c_[-scores, np.log10(1 + errors)])
        return {"hypervolume": round(float(volume), 3), "points": points}

    def tables(self, result: Result) -> dict[str, Table]:
        def cell(figures: list[Result]) -> str:
            score, histo1, histo2 = (each["mean"] for each in figures)
            return f"{score:.1f}; {histo1 / 1e3:.0f}k, {histo2 / 1e3:.0f}k"

        volumes: dict[str, list[object]] = defaultdict(list)
        for runs in result["fronts"].values():
            for noise in _NOISES:
                own = _volumes(runs[noise])
                p = scipy.stats.mannwhitneyu(own, _volumes(runs["none"])).pvalue
                volumes[noise] += [estimate(own), "" if noise == "none" else f"{p:.3f}"]
        tracks = ["Track 1 (training)", "Track 2", "Track 3", "Track 4", "Track 5"]
        return {
            "noise": grid(["Noise", "Histo1 front", "p", "Histo2 front", "p"], volumes),
            "tracks": grid(["Driver", *tracks], result["tracks"], cell),
        }

    def plots(self, result: Result) -> Plots:
        def members(histogram: str, noise: str) -> list[dict[str, float]]:
            runs = result["fronts"][histogram][noise]
            return [
                {histogram: error, "score": score} for run in runs for error, score in run["points"]
            ]

        return {
            f"fronts-{histogram}": plots.front_plot(
                {f"noise: {noise}": members(histogram, noise) for noise in _COMPARED},
                ["score", histogram],
            )
            for histogram in HISTOGRAMS
        }

    def claims(self, result: Result) -> list[Claim]:
        claims = []
        for histogram, runs in result["fronts"].items():
            noisy, plain = _volumes(runs[_FULL_NOISE]), _volumes(runs["none"])
            what = f"The hypervolume that noise adds to a run's {histogram} front"
            claims.append(lead("Section 6.6", what, noisy, plain))
        overfitted = "it is fitted to one track. The bundled one, from random waypoints, agrees"
        unseen = _generalisation(result["tracks"], "evolved on track 1")
        claims += [claim.because(overfitted) for claim in unseen]
        return claims + [
            apart(
                "Table 6.5",
                f"Score of {name.upper()} on its training track",
                f"{score:.1f}",
                shown(result["tracks"][name][0][0]),
                "its tracks are not published",
            )
            for name, score in TABLE_6_5.items()
        ]
