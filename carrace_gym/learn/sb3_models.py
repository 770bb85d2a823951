"""Finding what a loaded Stable-Baselines3 model saw in training, so that it gets its true score."""

import copy
import dataclasses
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium import wrappers
from gymnasium.utils.env_checker import data_equivalence

from carrace_gym.agents.python.adapters import BatchAgent
from carrace_gym.envs.base import action_space_of
from carrace_gym.envs.sb3 import CarRaceVecEnv, make_sb3_vec_env
from carrace_gym.envs.single import CarRaceEnv
from carrace_gym.learn.views import (
    WRAPPER_ADVICE,
    FrameStack,
    View,
    check_last_seen,
    known_from_spaces,
    model_agent,
    normalising_advice,
    view_of_frames,
    view_of_sensors,
    with_stack_of,
)
from carrace_gym.reports.conditions import conditions_of
from carrace_gym.runtime.extras import needs_extra
from carrace_gym.sim.car.actions import ACTIONS, KEY_STICKS, KEYS, STICKS, ActionSpec
from carrace_gym.sim.config import RaceConfig
from carrace_gym.sim.presets import DEFAULT_ENV

with needs_extra("learn"):
    from stable_baselines3.common import vec_env
    from stable_baselines3.common.atari_wrappers import MaxAndSkipEnv
    from stable_baselines3.common.base_class import BaseAlgorithm
    from stable_baselines3.common.monitor import Monitor

# An env or a wrapper, of Gymnasium or of Stable-Baselines3.
Layer: TypeAlias = gym.Env[Any, Any] | vec_env.VecEnv

# These only watch, and some write files as they do, so they are not tried.
_WATCHERS = (
    Monitor,
    wrappers.TimeLimit,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordVideo,
    wrappers.HumanRendering,
    wrappers.RenderCollection,
    vec_env.DummyVecEnv,
    vec_env.VecMonitor,
    vec_env.VecCheckNan,
    vec_env.VecVideoRecorder,
)
# In other processes, a wrapper can only be known by its class.
_CHANGERS: tuple[type[gym.Wrapper[Any, Any, Any, Any]], ...] = (
    gym.ObservationWrapper,
    gym.ActionWrapper,
    MaxAndSkipEnv,
    wrappers.MaxAndSkipObservation,
    wrappers.FrameStackObservation,
)
# Of frames. The shape of the model's own images tells what these did.
_REARRANGERS = (vec_env.VecTransposeImage, wrappers.ReshapeObservation)
_TRIED_STEPS = 4 * ACTIONS
_PADDINGS = ("reset", "zero")  # of a stack, at the start of a race
_SETTLED_COUNT = 1000  # of observations: statistics from fewer than this are of no whole training


def as_agent(model: BaseAlgorithm) -> BatchAgent:
    view = view_of(model)
    return model_agent(model, view, actions_of(model), type(model).__name__, made_by(model, view))


def made_by(model: BaseAlgorithm, view: View) -> dict[str, Any]:
    made = {"method": type(model).__name__, "steps": model.num_timesteps}
    layers = _layers(model.get_env())
    if any(isinstance(layer, wrappers.TimeLimit) for layer in layers):
        lengths = []  # they have another cause
    else:
        lengths = [episode["l"] for episode in model.ep_info_buffer or ()]
    known = known_from_spaces(
        model.observation_space, model.action_space, lengths, model.num_timesteps, model.n_envs
    )
    config = _config_of(layers)
    if config is None:
        return made | known
    # It has trained on this very env. `learn` gives a model its logger, and a zip holds none.
    if view.is_tried and model._last_obs is not None and hasattr(model, "logger"):
        known = {}
    settings = conditions_of(config) | config.records() | known.get("settings", {})
    return made | known | {"settings": settings}


def _layers(env: Layer | None) -> list[Layer]:
    """An env's wrappers, from the outside in. Of several envs, the first stands for all."""
    if env is None:
        return []
    return [env, *_layers(_inside(env))]


def _inside(layer: Layer) -> Layer | None:
    if isinstance(layer, vec_env.DummyVecEnv):
        return layer.envs[0]
    return vars(layer).get("venv" if isinstance(layer, vec_env.VecEnv) else "env")


def _config_of(layers: list[Layer]) -> RaceConfig | None:
    for layer in layers:
        if isinstance(layer, CarRaceEnv):
            return layer.config
        if isinstance(layer, CarRaceVecEnv):
            return layer.native.config
    return None


def actions_of(model: BaseAlgorithm) -> ActionSpec:
    for actions in (KEYS, STICKS):
        if model.action_space == action_space_of(actions):
            return actions
    raise ValueError(
        f"This {type(model).__name__} model chooses from {model.action_space}, so it is for "
        f"another env or was trained through a wrapper. {WRAPPER_ADVICE}"
    )


def view_of(model: BaseAlgorithm) -> View:
    """Raises a ValueError with advice if the model cannot be shown what it was trained on."""
    name = type(model).__name__
    actions_of(model)  # refuses other actions than ours
    layers = _layers(model.get_env())
    own_space = (layers[-1] if layers else model).observation_space
    bounds = [np.float32(getattr(own_space, end, 0)).tobytes() for end in ("low", "high")]
    view = view_of_frames(model.action_space) or view_of_sensors(
        own_space, own_space.shape or (), bounds, f"This {name} model", name
    )
    if layers:
        _add_wrappers(view, layers, name)
    if view.pixels:
        space = model.observation_space
        image = getattr(space, "spaces", {}).get("pixels") if view.has_sensors else space
        shape = getattr(image, "shape", None) or ()
        view = with_stack_of(view, shape, str(getattr(image, "dtype", None)), f"this {name} model")
    last_seen = model._last_obs if view.normaliser is None else vars(view.normaliser).get("old_obs")
    parts = {} if last_seen is None else view.parts_of(last_seen)
    if view.normaliser is not None:
        parts.pop("pixels", None)  # they may be yet to be transposed
        statistics = view.parts_of(view.normaliser.obs_rms).values()
        if any(each.count < min(model.num_timesteps, _SETTLED_COUNT) for each in statistics):
            raise ValueError(
                f"This {name} model's VecNormalize is a new one. {normalising_advice(name)}"
            )
    has_lost_statistics = (
        model._last_original_obs is not None and model.get_vec_normalize_env() is None
    )
    check_last_seen(parts, has_lost_statistics, view, f"This {name} model", name)
    return view


def _add_wrappers(view: View, layers: list[Layer], model: str) -> None:
    """Note the env's stack and normaliser in the view, and refuse any other change."""
    *outer, base = layers
    config = _config_of(layers)
    view.is_tried = config is not None
    if isinstance(base, vec_env.SubprocVecEnv) and not base.closed:
        for kind in _CHANGERS:
            if any(base.env_is_wrapped(kind)):
                raise _refusal(model, kind.__name__)
    for layer in reversed(outer):
        if isinstance(layer, vec_env.VecNormalize) and not layer.norm_obs:
            continue
        if isinstance(layer, vec_env.VecNormalize) and view.normaliser is None:
            view.normaliser = layer
            view.stacks_first = view.stack is not None
        elif view.stack is None and (stack := _stack_of(layer)):
            view.stack = stack
        elif isinstance(layer, wrappers.FlattenObservation):
            view.stack = view.stack and dataclasses.replace(view.stack, is_flat=True)
        elif view.pixels and isinstance(layer, _REARRANGERS):
            continue
        elif not isinstance(layer, _WATCHERS):
            changes = _changes(layer, config)
            if changes or (changes is None and isinstance(layer, _CHANGERS)):
                raise _refusal(model, type(layer).__name__)
            view.is_tried &= changes is not None


def _refusal(model: str, wrapper: str) -> ValueError:
    return ValueError(
        f"This {model} model was trained through {wrapper}, which changes what it sees or does. "
        f"{WRAPPER_ADVICE}"
    )


def _stack_of(layer: Layer) -> FrameStack | None:
    if isinstance(layer, vec_env.VecFrameStack):
        return FrameStack(layer.stacked_obs.n_stack)
    if isinstance(layer, wrappers.FrameStackObservation) and layer.padding_type in _PADDINGS:
        pads_with_first = layer.padding_type == "reset"
        return FrameStack(layer.stack_size, pads_with_first, is_flat=False)
    return None


def _changes(wrapper: Any, config: RaceConfig | None) -> bool | None:
    """Whether a copy of the wrapper, around a new env, drives or sees otherwise than that env.

    None means that it cannot be tried.
    """
    is_vector = isinstance(wrapper, vec_env.VecEnv)
    inner = _inside(wrapper)
    if inner is None or wrapper.observation_space != inner.observation_space:
        return True
    if config is None:
        return None
    quiet = config.changed(noise=None)

    def new_env() -> Layer:
        if is_vector:
            return make_sb3_vec_env(n_envs=wrapper.num_envs, seed=0, opponent=[None], config=quiet)
        return gym.make(DEFAULT_ENV, disable_env_checker=True, opponent=[None], config=quiet)

    def race(env: Any) -> list[object]:
        obs = [env.reset() if is_vector else env.reset(seed=0)[0]]
        for step in range(min(_TRIED_STEPS, config.steps - 1)):
            key = (7 + step // 2 * 4) % ACTIONS  # every key in turn, each for two steps
            action = KEY_STICKS[key] * 0.8 if config.ground.actions is STICKS else key
            seen = env.step(np.array([action] * env.num_envs) if is_vector else action)[0]
            obs.append(copy.deepcopy(seen))
        return obs

    try:
        twin = object.__new__(type(wrapper))
        # A VecEnvWrapper lists its class's attributes, which cannot be copied and need not be.
        listing = vars(wrapper).get("class_attributes")
        stand_ins = {id(inner): new_env(), id(wrapper): twin, id(listing): listing}
        vars(twin).update(copy.deepcopy(vars(wrapper), stand_ins))
        return not data_equivalence(race(twin), race(new_env()), exact=True)
    except Exception:  # it cannot be copied, or needs the very env that it wraps
        return None
