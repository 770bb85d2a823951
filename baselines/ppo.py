"""PPO in one file, after Schulman et al., Proximal Policy Optimization Algorithms (2017), and in
the manner of CleanRL. It needs torch. Copy it, change it, and see where it ranks:

    carrace benchmark baselines/ppo.py
"""

from collections.abc import Iterator

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import nn
from torch.distributions import Categorical, Distribution, Independent, Normal

import carrace_gym

ENVS, ROLLOUT_STEPS, EPOCHS, BATCH = 128, 32, 4, 1024
HIDDEN, LEARNING_RATE = 32, 8e-3
GAMMA, GAE_LAMBDA, CLIP, ENTROPY_BONUS = 0.98, 0.85, 0.2, 0.01


def network(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, outputs))


def ppo(task: carrace_gym.MeteredTask, seed: int) -> Iterator[nn.Module]:
    torch.manual_seed(seed)
    envs = task.make_vec_env(ENVS, autoreset_mode="SameStep")
    inputs, space = envs.single_observation_space.shape[0], envs.single_action_space
    is_continuous = isinstance(space, Box)
    actor = network(inputs, space.shape[0] if is_continuous else int(space.n))
    critic, log_std = network(inputs, 1), nn.Parameter(torch.zeros(2))
    parameters = [*actor.parameters(), *critic.parameters(), log_std]
    optimiser = torch.optim.Adam(parameters, eps=1e-5, fused=True)

    def policy(observations: torch.Tensor) -> Distribution:
        if is_continuous:  # the env clips each action to its range
            return Independent(Normal(actor(observations), log_std.exp(), validate_args=False), 1)
        return Categorical(logits=actor(observations), validate_args=False)

    def value(observations: torch.Tensor) -> torch.Tensor:
        return critic(observations).squeeze(-1)

    seen = torch.from_numpy(envs.reset()[0])
    while True:  # until the task ends the run; the last agent that was yielded counts
        yield actor  # a plain network is an agent, which takes its most likely action

        rollout = []
        with torch.no_grad():
            for _ in range(ROLLOUT_STEPS):
                actions = policy(seen).sample()
                following, reward, terminated, truncated, info = envs.step(actions.numpy())
                reward = torch.from_numpy(reward).float()
                if (
                    cut := truncated & ~terminated
                ).any():  # the clock stopped a car that was racing
                    reward[cut] += GAMMA * value(torch.from_numpy(np.stack(info["final_obs"][cut])))
                rollout.append((seen, actions, reward, torch.from_numpy(~(terminated | truncated))))
                seen = torch.from_numpy(following)
            observations, actions, rewards, goes_on = map(torch.stack, zip(*rollout, strict=True))

            # Generalised advantage estimation, from the last step back.
            values, advantages = value(observations), torch.zeros_like(rewards)
            next_value, advantage = value(seen), 0.0
            for step in reversed(range(ROLLOUT_STEPS)):
                discount = GAMMA * goes_on[step]
                surprise = rewards[step] + discount * next_value - values[step]
                advantage = advantages[step] = surprise + discount * GAE_LAMBDA * advantage
                next_value = values[step]

            observations, actions = observations.flatten(0, 1), actions.flatten(0, 1)
            returns, advantages = (advantages + values).flatten(), advantages.flatten()
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
            old_log_probs = policy(observations).log_prob(actions)

        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - task.done)
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(returns)).split(BATCH):
                now = policy(observations[rows])
                ratio = (now.log_prob(actions[rows]) - old_log_probs[rows]).exp()
                clipped = ratio.clamp(1 - CLIP, 1 + CLIP)
                gain = torch.min(ratio * advantages[rows], clipped * advantages[rows])
                error = (value(observations[rows]) - returns[rows]).square()
                optimiser.zero_grad()
                (error - gain - ENTROPY_BONUS * now.entropy()).mean().backward()
                nn.utils.clip_grad_norm_(parameters, 0.5)
                optimiser.step()
