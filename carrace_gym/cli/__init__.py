"""The `carrace` command: a file a verb, for parsing and printing only."""

import argparse
import contextlib
import glob
import os
import sys
from collections.abc import Sequence

from cyclopts import App, Group, Parameter

import carrace_gym
from carrace_gym.cli.json_output import keeping_stdout_for_json
from carrace_gym.runtime.extras import MissingExtraError

_GROUPS = {
    "Getting started": {
        "demo": "Train one network and evolve another, and race both beside the bundled drivers.",
        "agents": "List the built-in agents, or show how one was made.",
        "circuits": "List, check, draw or save circuits, or score agents on each.",
        "play": "Drive a car yourself.",
        "watch": "Watch agents or a recording, live or as a file.",
    },
    "Training and evolving": {
        "train": "Train an agent, with fast-ppo or Stable-Baselines3.",
        "evolve": "Evolve a controller.",
        "sweep": "Evolve or train for many settings and seeds, here or on a cluster.",
        "benchmark": "Rank your own method beside evolution and RL baselines.",
    },
    "Comparing agents": {
        "evaluate": "Score one agent, alone or against an opponent.",
        "compare": "Race several agents on the same seeds.",
        "balance": "Measure how evenly two agents are matched.",
        "analyse": "Show how a driver behaves, and which sensors it relies on.",
    },
    "Pareto fronts": {
        "front": "List, plot, merge or pick from Pareto fronts.",
        "pool": "Pick the most different drivers of a front, as a pool of opponents.",
        "ensemble": "Evolve a network that picks a front's best member for each race.",
    },
    "Human-like driving": {
        "record": "Record agents' races.",
        "export": "Turn recordings into a Minari dataset, or a network into an SB3 zip.",
        "habits": "Show the action histograms of agents or recordings.",
        "imitate": "Evolve a driver that drives like your recordings.",
        "study": "Write a page on which people rate how human some drivers look.",
        "believability": "Turn a study's ratings into the believability index.",
    },
    "Published results": {
        "reproduce": "List or run the papers' experiments, and the measures of speed.",
    },
}
VERBS = [verb for verbs in _GROUPS.values() for verb in verbs]
# Any other verb is the module of its name in this package.
_IN_PAPERS = {
    "balance": "carrace_gym.papers.adaptive.commands.balance",
    "habits": "carrace_gym.papers.humanlike.commands.habits",
    "study": "carrace_gym.papers.humanlike.commands.study",
    "believability": "carrace_gym.papers.humanlike.commands.believability",
    "analyse": "carrace_gym.papers.diversity.commands.analyse",
    "pool": "carrace_gym.papers.diversity.commands.pool",
    "imitate": "carrace_gym.papers.imitation.commands.imitate",
    "ensemble": "carrace_gym.papers.decision.commands.ensemble",
}


def make_app() -> App:
    app = App(
        name="carrace",
        help="The point-to-point car race of the IEEE CEC 2007 competition.",
        help_epilogue="Every command takes --plugin FILE.py, which adds your own functions, "
        "families, objectives, optimisers and learners. It can be repeated.",
        version=carrace_gym.__version__,
        default_parameter=Parameter(negative=()),
        result_action="return_none",
        suppress_keyboard_interrupt=False,
    )
    for order, (title, verbs) in enumerate(_GROUPS.items()):
        group = Group(title, sort_key=order)
        for verb, summary in verbs.items():
            # Named in a string, so that a verb loads only what it needs.
            command = _IN_PAPERS.get(verb, f"carrace_gym.cli.{verb}") + ":command"
            app.command(command, name=verb, help=summary, group=group, sort_key=VERBS.index(verb))
    return app


def _expanded(arguments: Sequence[str]) -> list[str]:
    """Windows's shells leave patterns such as entries/*.py to the program."""

    def matches(word: str) -> list[str]:
        is_a_pattern = ("*" in word or "?" in word) and not os.path.lexists(word)
        return sorted(glob.glob(word)) if is_a_pattern else []  # noqa: PTH207 (it may be absolute)

    return [each for word in arguments for each in matches(word) or [word]]


def _run(arguments: Sequence[str]) -> None:
    shared = argparse.ArgumentParser("carrace", add_help=False, allow_abbrev=False)
    shared.add_argument("--plugin", action="append", default=[])
    found, rest = shared.parse_known_args(_expanded(arguments))
    # What users' code prints must not land in the JSON.
    with keeping_stdout_for_json() if "--json" in rest else contextlib.nullcontext():
        for plugin in found.plugin:
            carrace_gym.load_plugin(plugin)
        make_app()(rest)


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        _run(sys.argv[1:] if arguments is None else arguments)
    except MemoryError:
        print("carrace: out of memory. Ask for fewer races, envs or genomes.", file=sys.stderr)
        return 1
    except (ValueError, OSError, MissingExtraError) as error:
        print(f"carrace: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as stop:
        print(f"carrace: stopped. {stop}".rstrip(), file=sys.stderr)
        return 130
    return 0
