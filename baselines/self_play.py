"""PPO by self-play in one file: one network drives every car of many races. It needs torch.

    python -m baselines.self_play

The reward is each car's own, so the network learns to score while another car takes its waypoints.
"""

import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

import carrace_gym

RACES, CARS, ROLLOUT_STEPS, EPOCHS, BATCH = 128, 2, 32, 2, 1024
HIDDEN, LEARNING_RATE = 64, 5e-3
GAMMA, GAE_LAMBDA, CLIP, ENTROPY_BONUS = 0.98, 0.85, 0.2, 0.01


def network(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, outputs))


def self_play(updates: int = 600, seed: int = 0, **options: object) -> nn.Module:
    """`options` are those of `parallel_vec_env`. Every array has the axes (races, cars)."""
    torch.manual_seed(seed)
    envs = carrace_gym.parallel_vec_env(RACES, num_cars=CARS, **options)
    inputs = envs.car_observation_space.shape[0]
    actor, critic = network(inputs, 9), network(inputs, 1)
    parameters = [*actor.parameters(), *critic.parameters()]
    optimiser = torch.optim.Adam(parameters, eps=1e-5, fused=True)

    def policy(observations: torch.Tensor) -> Categorical:
        return Categorical(logits=actor(observations), validate_args=False)

    seen = torch.from_numpy(envs.reset(seed=seed * RACES)[0])
    racing = torch.ones(RACES, CARS, dtype=torch.bool)
    for update in range(updates):
        rollout = []
        with torch.no_grad():
            for _ in range(ROLLOUT_STEPS):
                actions = policy(seen).sample()
                following, reward, terminated, truncated, _ = envs.step(actions.numpy())
                reward, survives = torch.from_numpy(reward).float(), torch.from_numpy(~terminated)
                rollout.append((seen, actions, reward, racing, survives))
                seen = torch.from_numpy(following)
                # A car that has ended learns nothing until its race has begun again.
                racing = torch.from_numpy(~(terminated | truncated))
            observations, actions, rewards, counts, survives = map(
                torch.stack, zip(*rollout, strict=True)
            )

            # Generalised advantage estimation, from the last step back.
            values = critic(torch.cat([observations, seen[None]])).squeeze(-1)
            advantages, advantage = torch.zeros_like(rewards), 0.0
            for step in reversed(range(ROLLOUT_STEPS)):
                surprise = rewards[step] + GAMMA * survives[step] * values[step + 1] - values[step]
                advantage = counts[step] * (surprise + GAMMA * GAE_LAMBDA * advantage)
                advantages[step] = advantage

            observations, actions = observations[counts], actions[counts]
            returns, advantages = (advantages + values[:-1])[counts], advantages[counts]
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
            old_log_probs = policy(observations).log_prob(actions)

        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / updates)
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(returns)).split(BATCH):
                now = policy(observations[rows])
                ratio = (now.log_prob(actions[rows]) - old_log_probs[rows]).exp()
                clipped = ratio.clamp(1 - CLIP, 1 + CLIP)
                gain = torch.min(ratio * advantages[rows], clipped * advantages[rows])
                error = (critic(observations[rows]).squeeze(-1) - returns[rows]).square()
                optimiser.zero_grad()
                (error - gain - ENTROPY_BONUS * now.entropy()).mean().backward()
                nn.utils.clip_grad_norm_(parameters, 0.5)
                optimiser.step()
    return actor


if __name__ == "__main__":
    torch.set_num_threads(1)
    agent = carrace_gym.from_torch(self_play())
    for name, opponent in {"itself": agent, "sensible": "sensible", "champion": "champion"}.items():
        result = carrace_gym.evaluate(agent, opponent)
        print(f"Against {name}: {result.score} to {np.mean(result.opponent_scores):.1f}")
