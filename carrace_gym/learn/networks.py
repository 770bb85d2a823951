"""A Stable-Baselines3 policy's network, rebuilt from its weights alone."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.families.networks.continuous import ContinuousMlp
from carrace_gym.agents.families.networks.mlp import ACTIVATIONS, DEEPEST, WIDEST, Mlp
from carrace_gym.agents.families.networks.normalised import Normalised, statistics_genes
from carrace_gym.agents.interface import explored
from carrace_gym.runtime.extras import needs_extra
from carrace_gym.sim.car.actions import ACTIONS, KEYS, STICKS, ActionSpec
from carrace_gym.sim.observation.layouts import Layout

with needs_extra("learn"):
    import torch

Layer = tuple[torch.Tensor, torch.Tensor]  # the weight and the bias of a torch.nn.Linear


@dataclass(frozen=True)
class PolicyKind:
    algorithm: str  # the class whose `load` reads its zip
    activation: str  # by default
    layers: str  # a pattern for their names
    squashes: bool = False  # whether continuous actions go through tanh


_SYMMETRIC_POLICY = "carrace_gym.learn.symmetric_policy"
_ACTOR = r"(mlp_extractor\.policy_net\.\d+|action_net)\.weight"
_SQUASHED_ACTOR = r"(actor\.latent_pi\.\d+|actor\.mu)\.weight"
# By the module that defines the policy.
POLICY_KINDS = {
    "stable_baselines3.common.policies": PolicyKind("PPO", "Tanh", _ACTOR),
    _SYMMETRIC_POLICY: PolicyKind("PPO", "Tanh", _ACTOR),
    "stable_baselines3.dqn.policies": PolicyKind("DQN", "ReLU", r"(q_net\.q_net\.\d+)\.weight"),
    "stable_baselines3.sac.policies": PolicyKind("SAC", "ReLU", _SQUASHED_ACTOR, True),
    "stable_baselines3.td3.policies": PolicyKind("TD3", "ReLU", r"(actor\.mu\.\d+)\.weight", True),
    "sb3_contrib.tqc.policies": PolicyKind("TQC", "ReLU", _SQUASHED_ACTOR, True),
    "sb3_contrib.common.maskable.policies": PolicyKind("MaskablePPO", "Tanh", _ACTOR),
    "sb3_contrib.common.recurrent.policies": PolicyKind("RecurrentPPO", "Tanh", _ACTOR),
    "sb3_contrib.qrdqn.policies": PolicyKind(
        "QRDQN", "ReLU", r"(quantile_net\.quantile_net\.\d+)\.weight"
    ),
}
ACTIVATION_CLASS = re.compile(
    r"<class 'torch\.nn\.modules\.activation\."
    r"(Tanh|ReLU|LeakyReLU|ELU|SELU|GELU|SiLU|Mish|Sigmoid)'>"
)
_FLATTEN = "<class 'stable_baselines3.common.torch_layers.FlattenExtractor'>"


@dataclass(frozen=True, eq=False)
class TorchNetwork:
    """Any LSTM layers, and then dense ones. Its `predict` is that of the policy."""

    layers: list[Layer]
    activation: str  # its name in torch.nn
    lstm: list[tuple[Layer, Layer]]  # each one's weights for its input, and for its last output
    symmetric: bool = False
    actions: ActionSpec = KEYS
    squashes: bool = False
    exploration: Mapping[str, Any] | None = None  # as `explored` takes it; None is the softmax

    @property
    def hidden(self) -> tuple[int, ...]:
        return tuple(len(bias) for _, bias in self.layers[:-1])

    def obstacle(self) -> str | None:
        """Why it cannot be a compiled agent, if it cannot."""
        if self.lstm:
            return "it is recurrent"
        if self.activation.lower() not in ACTIVATIONS:
            return f"its activation, {self.activation}, is not Tanh or ReLU"
        if len(self.hidden) > DEEPEST or max(self.hidden, default=0) > WIDEST:
            return f"it has more than {DEEPEST} hidden layers, or {WIDEST} neurons in one"
        return None

    def compiled(
        self, layout: Layout, made: Mapping[str, Any], normaliser: Any = None
    ) -> Controller:
        """`normaliser` is the `VecNormalize` that it saw its observations through."""
        shape: tuple[Any, Any, bool] = (self.hidden, self.activation.lower(), self.symmetric)
        family, genes = Mlp(*shape, readings=layout.name), []
        if self.actions is STICKS and normaliser is not None:
            raise ValueError("it has continuous actions, and reads normalised observations")
        if self.actions is STICKS:
            family = ContinuousMlp(*shape, self.squashes, readings=layout.name)
        if [tuple(weight.T.shape) for weight, _ in self.layers] != family.layers:
            raise ValueError(
                f"its layers do not lead from {family.layers[0][0]} inputs to "
                f"{family.outputs} outputs"
            )
        if normaliser is not None:
            family = Normalised(*shape, clip=float(normaliser.clip_obs), readings=layout.name)
            deviation = np.sqrt(normaliser.obs_rms.var + normaliser.epsilon)
            genes.append(statistics_genes(normaliser.obs_rms.mean, deviation))
        genes += [torch.vstack([weight.T, bias]).numpy().ravel() for weight, bias in self.layers]
        own = {} if self.exploration is None else {"exploration": self.exploration}
        return Controller(family, np.concatenate(genes), {**made, **own})

    def preferences(self, values: torch.Tensor) -> torch.Tensor:
        """The output for each action, from the dense layers' inputs."""
        activation = getattr(torch.nn, self.activation)()
        for layer in self.layers[:-1]:
            values = activation(torch.nn.functional.linear(values, *layer))
        return torch.nn.functional.linear(values, *self.layers[-1])

    def predict(
        self, observation: Any, state: Any, episode_start: Any, deterministic: bool = True
    ) -> tuple[Any, Any]:
        """Choose actions for a batch. The state is each LSTM layer's output and cell."""
        values = torch.from_numpy(np.array(observation, np.float32)).flatten(1)
        kept, next_state = torch.from_numpy(~np.asarray(episode_start))[:, None], []
        for index, (from_input, from_output) in enumerate(self.lstm):
            empty = torch.zeros(len(values), from_output[0].shape[1])
            output, cell = (kept * each for each in (state[index] if state else (empty, empty)))
            gates = torch.nn.functional.linear(values, *from_input)
            gates += torch.nn.functional.linear(output, *from_output)
            admit, keep, candidate, show = gates.chunk(4, dim=1)
            cell = keep.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
            values = show.sigmoid() * cell.tanh()
            next_state.append((values, cell))
        preferences = self.preferences(values)
        if self.actions is STICKS:
            actions = (preferences.tanh() if self.squashes else preferences).numpy()
        elif deterministic or self.exploration is not None:
            actions = preferences.argmax(1).numpy()
        else:
            actions = torch.multinomial(preferences.softmax(1), 1)[:, 0].numpy()
        if not deterministic and self.exploration is not None:
            actions = explored(actions, self.exploration, np.random.default_rng())
        return actions.clip(-1, 1) if self.actions is STICKS else actions, next_state or None


def network_of(
    policy_module: str,
    policy_kwargs: Mapping[str, Any],
    weights: Mapping[str, torch.Tensor],
    actions: ActionSpec,
    epsilon: float | None,
) -> TorchNetwork:
    """Raises a ValueError with the reason, as a clause, if the weights do not tell enough."""
    if policy_module not in POLICY_KINDS:
        raise ValueError(f"its policy, from {policy_module}, is not one that carrace-gym knows")
    if str(policy_kwargs.get("features_extractor_class", _FLATTEN)) != _FLATTEN:
        raise ValueError("its policy has a features extractor of its own")
    kind = POLICY_KINDS[policy_module]
    activation = kind.activation
    if "activation_fn" in policy_kwargs:
        if not (known := ACTIVATION_CLASS.fullmatch(str(policy_kwargs["activation_fn"]))):
            raise ValueError(f"its activation is {policy_kwargs['activation_fn']}")
        activation = known[1]

    def layer(weight: str, bias: str) -> Layer:
        return weights[weight].detach().cpu().float(), weights[bias].detach().cpu().float()

    layers = [
        layer(name, f"{match[1]}.bias")
        for name in weights
        if (match := re.fullmatch(kind.layers, name))
    ]
    if kind.algorithm == "QRDQN":  # an action's value is the mean of its quantiles
        weight, bias = layers[-1]
        layers[-1] = (
            weight.view(-1, ACTIONS, weight.shape[1]).mean(0),
            bias.view(-1, ACTIONS).mean(0),
        )
    lstm = [
        (
            layer(f"lstm_actor.weight_ih_l{index}", f"lstm_actor.bias_ih_l{index}"),
            layer(f"lstm_actor.weight_hh_l{index}", f"lstm_actor.bias_hh_l{index}"),
        )
        for index in range(sum(name.startswith("lstm_actor.weight_ih") for name in weights))
    ]
    if kind.squashes and policy_kwargs.get("use_sde"):
        raise ValueError("its actor explores by gSDE")
    outputs = sum(actions.shape) or ACTIONS
    if not layers or len(layers[-1][1]) != outputs:
        raise ValueError(f"its network does not have {outputs} outputs")
    if any(re.match(r"lstm_actor\..*(_reverse|weight_hr)", name) for name in weights):
        raise ValueError("its LSTM is not a plain one")
    squashes = kind.squashes or bool(policy_kwargs.get("squash_output"))
    exploration: Any = None if epsilon is None else {"epsilon": epsilon}
    if actions is STICKS and kind.algorithm != "TD3":  # which draws nothing
        is_fixed = "log_std" in weights and weights["log_std"].shape == STICKS.shape
        exploration = {"deviations": weights["log_std"].exp().tolist()} if is_fixed else {}
    symmetric = policy_module == _SYMMETRIC_POLICY
    return TorchNetwork(layers, activation, lstm, symmetric, actions, squashes, exploration)
