"""A Stable-Baselines3 policy's network, rebuilt from its weights alone."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.families.networks.continuous import ContinuousMlp
from carrace_gym.agents.families.networks.mlp import ACTIVATIONS, DEEPEST, WIDEST, Activation, Mlp
from carrace_gym.agents.families.networks.normalised import Normalised, statistics_genes
from carrace_gym.agents.interface import explored
from carrace_gym.learn.views import View
from carrace_gym.runtime.extras import needs_extra
from carrace_gym.sim.car.actions import ACTIONS, KEYS, STICKS, ActionSpec
from carrace_gym.sim.state.arrays import Flags, Observations

with needs_extra("learn"):
    import torch

if TYPE_CHECKING:
    from stable_baselines3.common.running_mean_std import RunningMeanStd

Layer = tuple[torch.Tensor, torch.Tensor]  # the weight and the bias of a torch.nn.Linear
Exploration = Mapping[str, float | list[float]]  # its "epsilon", or its "deviations"
LstmState = tuple[torch.Tensor, ...]  # each layer's last output, and its cell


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
    lstm: torch.nn.LSTM | None = None
    symmetric: bool = False
    actions: ActionSpec = KEYS
    squashes: bool = False
    exploration: Exploration | None = None  # as `explored` takes it; None is the softmax

    @property
    def hidden(self) -> tuple[int, ...]:
        return tuple(len(bias) for _, bias in self.layers[:-1])

    def obstacle(self, view: View) -> str | None:
        """Why it cannot be a compiled agent, if it cannot."""
        if view.stack:
            return "it reads a stack of frames"
        if self.lstm is not None:
            return "it is recurrent"
        if self.activation.lower() not in ACTIVATIONS:
            return f"its activation, {self.activation}, is not Tanh or ReLU"
        if len(self.hidden) > DEEPEST or max(self.hidden, default=0) > WIDEST:
            return f"it has more than {DEEPEST} hidden layers, or {WIDEST} neurons in one"
        return None

    def compiled(self, view: View, made: Mapping[str, object]) -> Controller:
        """Raises a ValueError with the reason, as a clause, if it cannot be."""
        if obstacle := self.obstacle(view):
            raise ValueError(obstacle)
        normaliser = view.normaliser
        shape = (self.hidden, cast(Activation, self.activation.lower()), self.symmetric)
        if self.actions is KEYS:
            family = Mlp(*shape, readings=view.layout.name)
        elif normaliser is None:
            family = ContinuousMlp(*shape, self.squashes, readings=view.layout.name)
        else:
            raise ValueError("it has continuous actions, and reads normalised observations")
        if [tuple(weight.T.shape) for weight, _ in self.layers] != family.layers:
            raise ValueError(
                f"its layers do not lead from {family.layers[0][0]} inputs to "
                f"{family.outputs} outputs"
            )
        genes = [torch.vstack([weight.T, bias]).numpy().ravel() for weight, bias in self.layers]
        if normaliser is not None:
            family = Normalised(*shape, clip=float(normaliser.clip_obs), readings=view.layout.name)
            statistics = cast("RunningMeanStd", normaliser.obs_rms)  # the sensors are no Dict
            deviation = np.sqrt(statistics.var + normaliser.epsilon)
            genes.insert(0, statistics_genes(statistics.mean, deviation))
        if self.exploration is not None:
            made = {**made, "exploration": self.exploration}
        return Controller(family, np.concatenate(genes), made)

    def preferences(self, values: torch.Tensor) -> torch.Tensor:
        """The output for each action, from the dense layers' inputs."""
        activation = getattr(torch.nn, self.activation)()
        for layer in self.layers[:-1]:
            values = activation(torch.nn.functional.linear(values, *layer))
        return torch.nn.functional.linear(values, *self.layers[-1])

    def predict(
        self,
        observation: Observations,
        state: LstmState | None,
        episode_start: Flags,
        deterministic: bool = True,
    ) -> tuple[NDArray[np.number], LstmState | None]:
        """Choose actions for a batch."""
        values = torch.tensor(observation, dtype=torch.float32).flatten(1)
        if self.lstm is not None:
            if state is not None:
                goes_on = torch.from_numpy(~episode_start)[:, None]
                state = tuple(goes_on * each for each in state)
            outputs, state = self.lstm(values[None], state)
            values = outputs[0]
        preferences = self.preferences(values)
        if self.actions is STICKS:
            actions = (preferences.tanh() if self.squashes else preferences).numpy()
        elif deterministic or self.exploration is not None:
            actions = preferences.argmax(1).numpy()
        else:
            actions = torch.multinomial(preferences.softmax(1), 1)[:, 0].numpy()
        if not deterministic and self.exploration is not None:
            actions = explored(actions, self.exploration, np.random.default_rng())
        if self.actions is STICKS:
            actions = actions.clip(-1, 1)
        return actions, state


def network_of(
    policy_module: str,
    policy_kwargs: Mapping[str, object],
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
        known = ACTIVATION_CLASS.fullmatch(str(policy_kwargs["activation_fn"]))
        if not known:
            raise ValueError(f"its activation is {policy_kwargs['activation_fn']}")
        activation = known[1]
    weights = {name: each.detach().cpu().float() for name, each in weights.items()}
    layers = [
        (weights[name], weights[name.replace(".weight", ".bias")])
        for name in weights
        if re.fullmatch(kind.layers, name)
    ]
    if kind.algorithm == "QRDQN":  # an action's value is the mean of its quantiles
        weight, bias = layers[-1]
        layers[-1] = (
            weight.view(-1, ACTIONS, weight.shape[1]).mean(0),
            bias.view(-1, ACTIONS).mean(0),
        )
    if kind.squashes and policy_kwargs.get("use_sde"):
        raise ValueError("its actor explores by gSDE")
    outputs = ACTIONS if actions is KEYS else 2
    if not layers or len(layers[-1][1]) != outputs:
        raise ValueError(f"its network does not have {outputs} outputs")
    exploration: Exploration | None = None if epsilon is None else {"epsilon": epsilon}
    if actions is STICKS and kind.algorithm != "TD3":  # which draws nothing
        is_fixed = "log_std" in weights and weights["log_std"].shape == STICKS.shape
        exploration = {"deviations": weights["log_std"].exp().tolist()} if is_fixed else {}
    return TorchNetwork(
        layers,
        activation,
        lstm=_lstm_of(weights),
        symmetric=policy_module == _SYMMETRIC_POLICY,
        actions=actions,
        squashes=kind.squashes or bool(policy_kwargs.get("squash_output")),
        exploration=exploration,
    )


def _lstm_of(weights: Mapping[str, torch.Tensor]) -> torch.nn.LSTM | None:
    own = {
        name.removeprefix("lstm_actor."): each
        for name, each in weights.items()
        if name.startswith("lstm_actor.")
    }
    if not own:
        return None
    # On the meta device it draws no first weights, which would disturb the user's own draws.
    lstm = torch.nn.LSTM(
        input_size=own["weight_ih_l0"].shape[1],
        hidden_size=own["weight_hh_l0"].shape[1],
        num_layers=len(own) // 4,  # each has two weights and two biases
        device="meta",
    )
    try:
        lstm.load_state_dict(own, assign=True)
    except RuntimeError:
        raise ValueError("its LSTM is not a plain one") from None
    return lstm.requires_grad_(False)
