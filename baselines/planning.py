"""A planner that tries its plans on the real simulator, by random shooting.

    python -m baselines.planning

A snapshot holds the race's random streams, so the planner knows where later waypoints will appear.
Its score is therefore no fair comparison with an agent that only observes.
"""

import gymnasium as gym
import numpy as np

import carrace_gym  # noqa: F401 (it registers the envs)

PLANS, MOVES, HOLD = 256, 8, 4  # each move of a plan holds an action for some steps
DISCOUNT = 0.97


def race(env_id: str = "CarRace-v0", seed: int = 0, **options: object) -> float:
    env, imagined = gym.make(env_id, **options), gym.make_vec(env_id, PLANS, **options)
    env.reset(seed=seed)
    imagined.reset(seed=seed)
    random = np.random.default_rng(seed)
    best = random.integers(9, size=MOVES)
    while True:
        plans = random.integers(9, size=(PLANS, MOVES))
        plans = np.where(random.random(plans.shape) < 0.3, plans, np.roll(best, -1))
        imagined.restore(env.unwrapped.snapshot())  # every env is now this very race
        returns, racing = np.zeros(PLANS), np.ones(PLANS, bool)
        for step, actions in enumerate(plans.T.repeat(HOLD, axis=0)):
            _, rewards, terminated, truncated, _ = imagined.step(actions)
            returns += DISCOUNT**step * rewards * racing
            racing &= ~(terminated | truncated)
        best = plans[returns.argmax()]
        for _ in range(HOLD):
            _, _, terminated, truncated, info = env.step(best[0])
            if terminated or truncated:
                return float(info["score"])


if __name__ == "__main__":
    print(f"Mean score of 20 races: {np.mean([race(seed=seed) for seed in range(20)]):.1f}")
