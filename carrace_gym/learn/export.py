"""Turning Stable-Baselines3 models and torch modules into agents that need no torch, and back."""

import contextlib
import copy
import itertools
from collections.abc import Mapping
from typing import Any

import gymnasium as gym

from carrace_gym.agents.compatibility import TrainedWith, trained_with
from carrace_gym.agents.controller import Controller
from carrace_gym.agents.families.networks.continuous import ContinuousMlp
from carrace_gym.agents.families.networks.mlp import Mlp
from carrace_gym.agents.interface import AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.learn.networks import TorchNetwork, network_of
from carrace_gym.learn.sb3_models import actions_of, made_by, view_of
from carrace_gym.learn.views import View, view_of_frames
from carrace_gym.runtime.extras import needs_extra
from carrace_gym.sim.car.actions import ACTIONS, KEYS, STICKS
from carrace_gym.sim.config import example_config
from carrace_gym.sim.functions.samples import sample_observations
from carrace_gym.sim.observation.layouts import USUAL_LAYOUTS, Layout, described
from carrace_gym.sim.presets import DEFAULT_ENV

with needs_extra("learn"):
    import torch
    from stable_baselines3 import PPO

    from carrace_gym.learn.models import ACTIVATIONS
    from carrace_gym.learn.symmetric_policy import SymmetricPolicy

_AS_IT_IS = "It is an agent as it is: pass the model itself, or its zip."


def from_sb3(model: Any, made: Mapping[str, Any] | None = None) -> Controller:
    """Compile a Stable-Baselines3 model into an agent that can be saved, and needs no torch.

    Args:
        model: One with an `MlpPolicy`. The statistics of its env's `VecNormalize` are kept.
        made: Plain data on how it came about. By default what the model tells.

    Returns:
        An agent that chooses as the model does.
    """
    if view_of_frames(model.action_space):
        raise ValueError(f"A model that sees pixels cannot be compiled. {_AS_IT_IS}")
    view = view_of(model)
    told = made_by(model, view)
    # Whatever else it says, it must be raced with these.
    needed = {
        k: v
        for k, v in told.get("settings", {}).items()
        if k in TrainedWith._fields and v not in (None, 1)
    }
    return compiled_policy(
        model, view, {**made, **({"settings": needed} if needed else {})} if made else told
    )


def compiled_policy(model: Any, view: View, made: Mapping[str, Any] | None = None) -> Controller:
    try:
        policy = model.policy
        weights = policy.state_dict()
        own = actions_of(model), getattr(model, "exploration_rate", None)
        network = network_of(type(policy).__module__, model.policy_kwargs, weights, *own)
        if reason := "it reads a stack of frames" if view.stack else network.obstacle():
            raise ValueError(reason)
        return network.compiled(view.layout, made or {}, view.normaliser)
    except ValueError as error:
        raise ValueError(f"This model cannot be compiled: {error}. {_AS_IT_IS}") from None


def from_torch(
    module: torch.nn.Module, made: Mapping[str, Any] | None = None, layout: Layout | None = None
) -> Controller:
    """Compile a plain torch network into an agent, and check that its outputs are the network's.

    Args:
        module: `Linear` layers from the observation to nine outputs, with Tanh or with ReLU between
            them, and perhaps a softmax. Or to two, (drive, steer), and perhaps a Tanh.
        made: Plain data on how it came about.
        layout: The env's `config.layout`, if options have changed its observation.

    Returns:
        An agent that takes the action whose output is largest, or the continuous one.
    """
    if not isinstance(module, torch.nn.Module):
        raise TypeError(f"from_torch takes a torch.nn.Module, not a {type(module).__name__}.")
    twin = copy.deepcopy(module).cpu().float().eval().requires_grad_(False)
    linears = [each for each in twin.modules() if isinstance(each, torch.nn.Linear)]
    advice = (
        "For any other network, give a function that calls it: "
        "lambda seen: int(module(torch.tensor(seen.observation, dtype=torch.float32)).argmax())"
    )
    used: list[Any] = []  # in the order of their use, which need not be that of their definition
    for linear in linears:
        linear.register_forward_hook(lambda layer, *_: used.append(layer))
    inputs = [(each.in_features,) for each in linears]
    layouts = [layout] if layout else list(USUAL_LAYOUTS)
    for layout in (each for each in layouts if each.shape in inputs):
        samples, used[:] = torch.tensor(sample_observations(layout)), []
        with contextlib.suppress(RuntimeError):  # that was the width of a later layer
            outputs = twin(samples)
            break
    else:
        raise ValueError(
            "The module's first Linear layer must take the observation of "
            f"{described(layouts)}. {advice}"
        )
    layers = [
        (each.weight, torch.zeros(each.out_features) if each.bias is None else each.bias)
        for each in used
    ]
    fits = all(one.out_features == two.in_features for one, two in itertools.pairwise(used))
    shape: Any = getattr(outputs, "shape", None)
    actions = {(len(samples), ACTIONS): KEYS, (len(samples), 2): STICKS}.get(shape)
    if fits and actions:
        for activation, squashes in itertools.product(("Tanh", "ReLU"), (False, True)):
            network = TorchNetwork(layers, activation, [], actions=actions, squashes=squashes)
            ours = network.preferences(samples)
            forms = [ours.tanh() if squashes else ours]
            forms += [ours.softmax(1), ours.log_softmax(1)] * (actions is KEYS)
            if not network.obstacle() and any(
                torch.allclose(each, outputs, atol=1e-6) for each in forms
            ):
                return network.compiled(layout, made or {"method": "torch"})
    raise ValueError(
        f"The module is no plain network: a chain of Linear layers to {ACTIONS} outputs or 2, "
        f"all with Tanh or all with ReLU between them. {advice}"
    )


def to_sb3(agent: AgentLike, env: Any = None) -> Any:
    """Make a Stable-Baselines3 PPO that chooses as one of our networks does, such as `fast-ppo`'s.

    Args:
        agent: An `mlp` or a `continuous-mlp`, or anything that `load_agent` makes one of.
        env: To go on training in. The value network is a new one.

    Returns:
        The model. Its `save` writes an ordinary zip, which needs carrace-gym if it is symmetric.
    """
    own: Any = load_agent(agent)
    family: Any = getattr(own, "family", None)
    if type(family) not in (Mlp, ContinuousMlp) or getattr(family, "squashed", False):
        raise ValueError(f"Only a plain mlp or continuous-mlp can become a PPO model, not {own}.")
    observe, frame_skip, _ = trained_with(own)
    race = example_config(family.layouts[0]).changed(observe=observe, frame_skip=frame_skip)
    policy = {"net_arch": list(family.hidden), "activation_fn": ACTIVATIONS[family.activation]}
    model = PPO(
        SymmetricPolicy if family.symmetric else "MlpPolicy",
        env or gym.make(DEFAULT_ENV, config=race, actions=family.actions.name),
        policy_kwargs=policy,
        device="cpu",
    )
    genes = torch.split(
        torch.from_numpy(own.genome), [(fan_in + 1) * fan_out for fan_in, fan_out in family.layers]
    )
    trunk: Any = model.policy.mlp_extractor.policy_net
    layers: list[Any] = [*trunk[::2], model.policy.action_net]
    for layer, values in zip(layers, genes, strict=True):
        rows = values.view(-1, layer.out_features)
        layer.load_state_dict({"weight": rows[:-1].T, "bias": rows[-1]})
    return model
