"""All that earlier releases stored in another way."""

import importlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from carrace_gym.io.formats import Format
from carrace_gym.validation.settings import SettingsTable

_FREE_WALLS_IDS = ("CarRaceCircuit-v0", "mo-carrace-circuit-v0")
_OLD_FOLLOWER = "follower-v0"
_FOLLOWERS = {
    "synthetic-careful": "follower-v0:pace=0.75:slack=0.08",
    "synthetic-aggressive": "follower-v0:pace=1.25",
}
# Settings of `fast-ppo` that have moved, and the reward that now has each.
_OF_THE_REWARD = {
    "points_from": "champion",
    "opponent_point_cost": "champion",
    "penalties_from": "overtaking",
    "crawl_cost": "overtaking",
    "car_contact_cost": "overtaking",
    "place_bonus": "overtaking",
}
# How a family drove before it had a setting for that.
_AS_IT_WAS = {
    "behavior": {"whole_speed": False},
    "elman": {"continuous": False},
    "rival": {"rescued": True},
}
_ADDED_IN_0_4 = ("obstacles", "scattered_starts")
_PROGRESS = ("steps", "seconds", "history")
_EVOLUTION = Format("evolution checkpoint", 1, ("optimiser", *_PROGRESS))
_SB3 = Format("training checkpoint", 1, ("policy", "optimiser", "rivals", *_PROGRESS))
_FAST_PPO = Format("fast-ppo checkpoint", 1, ("adam_steps", *_PROGRESS))


def changes_for_spec(env_id: str, arguments: Mapping[str, object]) -> dict[str, float]:
    """An env's spec from 0.2, as in a Minari dataset, does not say that its walls are free."""
    is_silent = not arguments.keys() & {"wall_penalty", "config", "preset"}
    return {"wall_penalty": 0.0} if env_id in _FREE_WALLS_IDS and is_silent else {}


def agent_name(name: str) -> str:
    """These were listed agents, and stored runs and datasets name them."""
    base, colon, settings = name.partition(":")
    if base == "follower" and "slack=" in settings:
        base = _OLD_FOLLOWER
    return _FOLLOWERS.get(base, base) + colon + settings


def family_name(name: object, settings: object) -> object:
    """Only the first `follower` had the setting slack."""
    is_old = name == "follower" and isinstance(settings, Mapping) and "slack" in settings
    return _OLD_FOLLOWER if is_old else name


def family_settings(name: object, settings: Any) -> Any:
    """A family's stored settings, with those that it has gained since."""
    if not isinstance(settings, Mapping):
        return settings
    return {**_AS_IT_WAS.get(str(name), {}), **settings}


def function_record(record: Mapping[str, Any]) -> dict[str, Any]:
    """0.3 stored a hash of a function's code. Such a function is now known by its name alone."""
    return {name: value for name, value in record.items() if name != "digest"}


def version_of_race(race: Mapping[str, object]) -> str:
    """What 0.3 noted on a model's spaces does not say which version it is from."""
    return str(race.get("version", "0.3.0"))


def saw_flags_of_one_frame(made: Mapping[str, object]) -> bool:
    """Under a frame skip, an agent of 0.3 learned from flags that were the last frame's alone."""
    versions = made.get("versions")
    return isinstance(versions, Mapping) and str(versions.get("carrace-gym")).startswith("0.3.")


def advice_on(setting: str) -> str:
    """For a recipe that has a setting which has moved."""
    if setting in _OF_THE_REWARD:
        example = f'reward = "{_OF_THE_REWARD[setting]}:{setting}=..."'
        return f" It is now a setting of the reward, as in {example}."
    return " It is now called waypoints." if setting == "track" else ""


def renamed(settings: SettingsTable) -> dict[str, Any]:
    """A run's settings, or a result's conditions, under today's names."""
    return {
        "waypoints" if name == "track" else name: each
        for name, each in settings.items()
        if name != "coach"  # a coach only shaped the first generation
    }


def as_first_named(settings: SettingsTable) -> dict[str, Any]:
    """The reverse, less any later option that is off: a sweep finds its runs by their digest."""
    return {
        "track" if name == "waypoints" else name: each
        for name, each in settings.items()
        if each or name not in _ADDED_IN_0_4
    }


def run_settings(stored: SettingsTable) -> dict[str, Any]:
    """Those of earlier releases. In run formats 1 and 2, `fast-ppo` changed the reward itself."""
    settings = renamed(stored)
    own = settings.get("family_settings")
    if own is not None:
        settings["family_settings"] = family_settings(settings.get("family"), own)
    if "frame_skip" in settings:
        return settings
    if isinstance(opponents := settings.get("opponents"), list):
        # It is no longer bundled. `champion` is the same network, trained further.
        names = (re.sub(r"^(builtin:)?sb3-(?=champion)", r"\1", str(each)) for each in opponents)
        settings["opponents"] = [
            re.sub(r"^(builtin:)?follower(?=:|$)", rf"\1{_OLD_FOLLOWER}", each) for each in names
        ]
    if "algorithm" not in settings:
        return settings
    reward = settings.get("reward")
    model = dict(settings.get("model") or {})
    moved = {name: model.pop(name) for name in _OF_THE_REWARD if name in model}
    if settings.get("circuit") and settings["algorithm"] == "fast-ppo":
        reward = {
            "function": "overtaking",
            "wall_step_cost": 0.1 if reward == "shaped" else 0.0,
            "opponent_point_cost": 1.0 if reward == "margin" else 0.0,
            "crawl_cost": moved.get("crawl_cost", 0),
            "car_contact_cost": moved.get("car_contact_cost", 0),
            "place_bonus": moved.get("place_bonus", 0),
            "penalties_from": moved.get("penalties_from", 0.5),
        }
    elif settings.get("circuit"):
        reward = "score" if reward == "dense" else reward
    elif moved.get("points_from"):
        reward = {
            "function": "champion",
            "per_pixel": 1 / 200 if reward in ("shaped", "dense") else 0.0,
            "points_from": moved["points_from"],
            "opponent_point_cost": moved.get("opponent_point_cost", 0),
        }
    return settings | {
        "reward": reward,
        "model": model,
        "symmetric": settings.get("symmetric", False),
    }


def front_figures(member: Mapping[str, object], version: int) -> object:
    """Format 1 had these three beside a member's other fields."""
    if version == 1:
        return {name: member.get(name) for name in ("score", "histo1", "histo2")}
    return member.get("figures")


def recording_settings(settings: SettingsTable) -> dict[str, Any]:
    """Format 1 is from before walls cost points."""
    return {"wall_penalty": 0, **settings} if settings.get("circuit") else dict(settings)


def conditions_of_summary(summary: Mapping[str, Any]) -> dict[str, Any]:
    """A stored result of 0.2 has only its rules."""
    usual = {"rules": summary["rules"], "circuit": None, "max_episode_steps": 1000}
    return renamed(summary.get("conditions") or usual)


def checkpoint_beside(path: Path) -> dict[str, Any] | None:
    """Each kind of run had a file and a format of its own. This gives it as today's."""
    if (file := path.with_suffix(".json")).exists():
        stored = _EVOLUTION.checked(json.loads(file.read_bytes()))
        attributes = stored.get("attributes", {})
        state = {
            "optimiser": stored["optimiser"],
            "attributes": {name: _attribute(each) for name, each in attributes.items()},
            "lost": [name for name, each in attributes.items() if each is None],
        }
        return stored | {"learner": state, "past_selves": []}
    if (file := path.with_suffix(".pt")).exists():
        torch = importlib.import_module("torch")
        stored = _SB3.checked(torch.load(file, map_location="cpu", weights_only=True))
        optimisers = stored.get("optimisers") or {"policy.optimizer": stored["optimiser"]}
        parameters = {"policy": stored["policy"], **optimisers}
        state = {"parameters": parameters, "log_ent_coef": stored.get("log_ent_coef")}
        return stored | {"learner": state, "past_selves": list(stored["rivals"].numpy())}
    return None


def fast_ppo_checkpoint(arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    stored = _FAST_PPO.checked(json.loads(arrays["progress"].tobytes()))
    state = {
        "parameters": arrays["parameters"],
        "moments": arrays["moments"],
        "adam_steps": stored["adam_steps"],
    }
    return stored | {"learner": state, "past_selves": list(arrays["past_selves"])}


def _attribute(stored: Mapping[str, Any] | None) -> object:
    if not stored:
        return None
    if "generator" in stored:
        generator = np.random.default_rng()
        generator.bit_generator.state = stored["generator"]
        return generator
    if "array" in stored:
        return np.array(json.loads(stored["array"]), stored["dtype"]).reshape(stored["shape"])[()]
    return json.loads(stored["json"])
