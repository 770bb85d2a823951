"""A Stable-Baselines3 policy that sees the symmetric view, so that it favours neither side."""

from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.distributions import DiagGaussianDistribution, Distribution
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from carrace_gym.agents.families.networks.symmetry import FEATURES, symmetric_views
from carrace_gym.sim.car.actions import MIRRORED_ACTIONS
from carrace_gym.sim.observation.field import Obs


class SymmetricView(BaseFeaturesExtractor):
    def __init__(self, observation_space: spaces.Box) -> None:
        super().__init__(observation_space, FEATURES)
        self.mirrored = torch.zeros(0, 1, dtype=torch.bool)  # for each row of the last batch

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        self.mirrored = observations[:, Obs.WAYPOINT_SIN, None] < 0
        views = symmetric_views(observations.cpu().numpy())
        return torch.from_numpy(views).to(observations.device)


class SymmetricPolicy(ActorCriticPolicy):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs["features_extractor_class"] = SymmetricView
        super().__init__(*args, **kwargs)

    def _get_action_dist_from_latent(self, latent_pi: torch.Tensor) -> Distribution:
        assert isinstance(self.features_extractor, SymmetricView)
        mirrored = self.features_extractor.mirrored
        logits = self.action_net(latent_pi)
        if isinstance(self.action_dist, DiagGaussianDistribution):  # they are the mean pair
            mean = torch.where(mirrored, logits * torch.tensor([1, -1]), logits)
            return self.action_dist.proba_distribution(mean, self.log_std)
        chosen = torch.where(mirrored, logits[:, list(MIRRORED_ACTIONS)], logits)
        return self.action_dist.proba_distribution(action_logits=chosen)
