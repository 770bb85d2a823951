"""Turning Stable-Baselines3 models and torch modules into agents that need no torch."""

import contextlib
import copy
import itertools
from collections.abc import Mapping
from typing import Any

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.python.probing import sample_observations
from carrace_gym.learn.networks import TorchNetwork, network_of
from carrace_gym.learn.sb3_models import actions_of, made_by, view_of
from carrace_gym.learn.views import View
from carrace_gym.runtime.extras import needs_extra
from carrace_gym.sim.actions import ACTIONS, KEYS, STICKS
from carrace_gym.sim.layouts import LAYOUTS, Layout, described

with needs_extra("learn"):
    import torch

_AS_IT_IS = "It is an agent as it is: pass the model itself, or its zip."


def from_sb3(model: Any, made: Mapping[str, Any] | None = None) -> Controller:
    """Compile a Stable-Baselines3 model into an agent that can be saved, and needs no torch.

    Args:
        model: One with an `MlpPolicy`. The statistics of its env's `VecNormalize` are kept.
        made: Plain data on how it came about. By default what the model tells.

    Returns:
        An agent that chooses as the model does.
    """
    return compiled_policy(model, view_of(model), made or made_by(model))


def compiled_policy(model: Any, view: View, made: Mapping[str, Any] | None = None) -> Controller:
    try:
        policy = model.policy
        weights = policy.state_dict()
        network = network_of(
            type(policy).__module__, model.policy_kwargs, weights, actions_of(model)
        )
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
        "lambda seen: int(module(torch.tensor(np.asarray(seen))).argmax())"
    )
    used: list[Any] = []  # in the order of their use, which need not be that of their definition
    for linear in linears:
        linear.register_forward_hook(lambda layer, *_: used.append(layer))
    inputs = [(each.in_features,) for each in linears]
    layouts = [layout] if layout else list(LAYOUTS.values())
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
