"""Turning Stable-Baselines3 models and torch modules into agents that need no torch, and back."""

import copy
import itertools
import re
from collections.abc import Mapping
from typing import Any, cast

import gymnasium as gym

from carrace_gym.agents.compatibility import TrainedWith, trained_with
from carrace_gym.agents.controller import Controller
from carrace_gym.agents.families.networks.continuous import ContinuousMlp
from carrace_gym.agents.families.networks.mlp import Mlp
from carrace_gym.agents.interface import AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.learn.networks import POLICY_KINDS, Layer, TorchNetwork, network_of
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
    from stable_baselines3.common.base_class import BaseAlgorithm
    from stable_baselines3.common.type_aliases import GymEnv

    from carrace_gym.learn.models import policy_arguments

_AS_IT_IS = "It is an agent as it is: pass the model itself, or its zip."
_ANY_OTHER = (
    "For any other network, give a function that calls it: "
    "lambda seen: int(module(torch.tensor(seen.observation, dtype=torch.float32)).argmax())"
)


def from_sb3(model: BaseAlgorithm, made: Mapping[str, object] | None = None) -> Controller:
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
    if not made:
        return compiled_policy(model, view, told)
    # Whatever else it says, it must be raced with these.
    needed = {
        name: value
        for name, value in told.get("settings", {}).items()
        if name in TrainedWith._fields and value not in (None, 1)
    }
    return compiled_policy(model, view, {**made, "settings": needed} if needed else made)


def compiled_policy(model: BaseAlgorithm, view: View, made: Mapping[str, object]) -> Controller:
    try:
        network = network_of(
            type(model.policy).__module__,
            model.policy_kwargs,
            model.policy.state_dict(),
            actions_of(model),
            epsilon=getattr(model, "exploration_rate", None),
        )
        return network.compiled(view, made)
    except ValueError as error:
        raise ValueError(f"This model cannot be compiled: {error}. {_AS_IT_IS}") from None


def from_torch(
    module: torch.nn.Module, made: Mapping[str, object] | None = None, layout: Layout | None = None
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
    used: list[torch.nn.Linear] = []  # in the order of use, which need not be that of definition
    for linear in linears:
        linear.register_forward_hook(lambda layer, *_: used.append(layer))
    input_shapes = [(linear.in_features,) for linear in linears]
    layouts = [layout] if layout else USUAL_LAYOUTS
    for candidate in layouts:
        if candidate.shape not in input_shapes:
            continue
        samples = torch.tensor(sample_observations(candidate))
        used.clear()
        try:
            outputs = twin(samples)
        except RuntimeError:  # that was the width of a later layer
            continue
        network = _network_that_gives(outputs, samples, used, View(candidate))
        return network.compiled(View(candidate), made or {"method": "torch"})
    raise ValueError(
        "The module's first Linear layer must take the observation of "
        f"{described(layouts)}. {_ANY_OTHER}"
    )


def _network_that_gives(
    outputs: torch.Tensor, samples: torch.Tensor, linears: list[torch.nn.Linear], view: View
) -> TorchNetwork:
    """Try each activation and each ending that a compiled agent can have, on these layers."""
    layers: list[Layer] = [
        (each.weight, torch.zeros(each.out_features) if each.bias is None else each.bias)
        for each in linears
    ]
    is_chain = all(one.out_features == two.in_features for one, two in itertools.pairwise(linears))
    shape = getattr(outputs, "shape", ())  # a user's module may return anything
    if is_chain and shape in ((len(samples), ACTIONS), (len(samples), 2)):
        actions = KEYS if outputs.shape[1] == ACTIONS else STICKS
        for activation, squashes in itertools.product(("Tanh", "ReLU"), (False, True)):
            network = TorchNetwork(layers, activation, actions=actions, squashes=squashes)
            ours = network.preferences(samples)
            endings = [ours.tanh() if squashes else ours]
            if actions is KEYS:
                endings += [ours.softmax(1), ours.log_softmax(1)]
            agrees = any(torch.allclose(each, outputs, atol=1e-6) for each in endings)
            if agrees and not network.obstacle(view):
                return network
    raise ValueError(
        f"The module is no plain network: a chain of Linear layers to {ACTIONS} outputs or 2, "
        f"all with Tanh or all with ReLU between them. {_ANY_OTHER}"
    )


def to_sb3(agent: AgentLike, env: GymEnv | None = None) -> PPO:
    """Make a Stable-Baselines3 PPO that chooses as one of our networks does, such as `fast-ppo`'s.

    Args:
        agent: An `mlp` or a `continuous-mlp`, or anything that `load_agent` makes one of.
        env: To go on training in. The value network is a new one.

    Returns:
        The model. Its `save` writes an ordinary zip, which needs carrace-gym if it is symmetric.
    """
    own = load_agent(agent)
    family: Any = getattr(own, "family", None)
    is_plain = type(family) in (Mlp, ContinuousMlp) and not getattr(family, "squashed", False)
    if not (isinstance(own, Controller) and is_plain):
        raise ValueError(f"Only a plain mlp or continuous-mlp can become a PPO model, not {own}.")
    trained = trained_with(own)
    race = example_config(family.layouts[0]).changed(
        observe=trained.observe, frame_skip=trained.frame_skip
    )
    env = env or gym.make(DEFAULT_ENV, config=race, actions=family.actions.name)
    model = PPO(env=env, **policy_arguments(family))
    put_network(model, own)
    return model


def put_network(model: BaseAlgorithm, agent: Controller) -> None:
    """Give a model's policy the weights of an agent of the same shape."""
    policy: Any = model.policy
    weights = policy.state_dict()
    kind = POLICY_KINDS[type(policy).__module__]
    layers = [match[1] for name in weights if (match := re.fullmatch(kind.layers, name))]
    shapes = cast(Mlp, agent.family).layers
    sizes = [(fan_in + 1) * fan_out for fan_in, fan_out in shapes]
    for layer, genes in zip(layers, torch.split(torch.tensor(agent.genome), sizes), strict=True):
        rows = genes.view(-1, len(weights[f"{layer}.bias"]))
        weights[f"{layer}.weight"] = rows[:-1].T
        weights[f"{layer}.bias"] = rows[-1]
    policy.load_state_dict(weights)
    for name in ("q_net", "actor"):  # DQN and TD3 keep a copy that lags behind
        if target := getattr(policy, f"{name}_target", None):
            target.load_state_dict(getattr(policy, name).state_dict())
