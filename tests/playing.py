"""Agents and loops that several test files use."""

import numpy as np

from carrace_gym import agent_names, load_agent

ENV_IDS = ("CarRace-v0", "CarRaceDuel-v0", "CarRaceNoisy-v0")
# Each other set of these options compiles the simulator anew, so the tests keep to two.
CROWDED_FIELD = {"num_cars": 8, "nearest_cars": 3, "observe_physics": True}
CROWDED_CIRCUIT = CROWDED_FIELD | {"circuit": "oval", "rangefinders": 6, "road_points": 4}


class Forgetful:
    """A Python agent whose action depends on its memory: how long its race has lasted."""

    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        clock = np.zeros(len(observation), int) if state is None else state + 1
        clock[episode_start] = 0
        return 6 + clock // 7 % 3, clock


def field_agents():
    return [name for name in agent_names() if load_agent(name).family.layouts[0].name == "field"]


def some_actions(steps, *shape, seed=0):
    """Mostly forward, and held for a while, so that the car gets about."""
    draws = np.random.default_rng(seed).choice(
        9, (steps // 5 + 1, *shape), p=[0.04] * 6 + [0.76 / 3] * 3
    )
    return np.repeat(draws, 5, axis=0)[:steps]


def play(env, actions):
    """The observations, rewards and truncations that these actions bring, as arrays."""
    steps = [env.step(action) for action in actions]
    return [np.array([step[part] for step in steps]) for part in (0, 1, 3)]


def drive(env, agent, seed, seat=0):
    """One whole race. Returns the last info, the rewards and the observations."""
    observation, info = env.reset(seed=seed)
    state = agent.initial_state(seed, seat) if hasattr(agent, "initial_state") else None
    rewards, observations, terminated, truncated = [], [observation], False, False
    while not (terminated or truncated):
        action, state = agent.predict(observation, state)
        observation, reward, terminated, truncated, info = env.step(action)
        rewards.append(reward)
        observations.append(observation)
    return info, np.array(rewards), np.array(observations)


def assert_same(ones, others):
    for one, other in zip(ones, others, strict=True):
        np.testing.assert_array_equal(one, other)
