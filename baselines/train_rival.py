"""Training the network that `rival` drives by in the open field: one policy for every skill.

It is `fast-ppo`, behind the failings of each skill. Besides points, the reward has a cost for
crawling, and one for each pair of keys that it presses more often than the thesis's player.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from carrace_gym import RaceConfig
from carrace_gym.agents.families.opponents.failings import INPUTS, SLOTS, perceive, press
from carrace_gym.evaluation.habits import HUMAN
from carrace_gym.jit.compile import kernel
from carrace_gym.jit.intrinsics import stack_floats
from carrace_gym.learn.fast.categorical import categorical
from carrace_gym.learn.fast.losses import Actions
from carrace_gym.learn.fast.network import Matrix, new_network, policy_parameters
from carrace_gym.learn.fast.ppo import Endings, Ppo, PpoSettings
from carrace_gym.learn.fast.races import Races
from carrace_gym.sim.car.actions import ACTIONS
from carrace_gym.sim.observation.field import ENTRIES, SPEED_UNIT, Obs
from carrace_gym.sim.state.arrays import Flags, Integers, Numbers
from carrace_gym.sim.state.seeds import Purpose, race_seeds
from carrace_gym.sim.state.streams import Streams

HIDDEN = (64, 64)
STEPS, LEARNING_RATE = 60_000_000, 4e-3
RACERS = (None, "sensible", "sensible", "combined", "humanlike", "behavior", "full")
STRAYS = ("aimless", "random", *(f"aimless:speed={speed}" for speed in (20, 6, -20)))
OPPONENTS = RACERS * 4 + STRAYS
GROUPS, GROUP = 4, 256
SETTINGS = PpoSettings(
    n_steps=64,
    batch_size=2048,
    n_epochs=2,
    gamma=0.99,
    gae_lambda=0.9,
    clip_range=0.2,
    ent_coef=0.025,
    final_ent_coef=0.002,
    vf_coef=3,
    max_grad_norm=0.5,
)
RACE = RaceConfig(seat="random", reward="champion:points_from=0.3")
CRAWL_COST, BRISK = 0.03, 2.5  # a step at rest; from this speed on, nothing
# The cost of a pair of keys is the gradient of the divergence from the player's Histo2, times this
# weight of the skill. The best drivers are free to brake and to reverse, which he never did.
STYLE_WEIGHTS = np.array([0.008, 0.014, 0.02, 0.024, 0.024, 0.024, 0.02, 0.008, 0.001, 0.0])
SMOOTHING, FORGETTING = 2.0, 0.8  # counts added to each pair; what is kept of the past each update


@kernel
def _perceive(
    obs: Matrix, memory: Matrix, streams: Streams, skills: Numbers, inputs: Matrix, mirrored: Flags
) -> None:
    own = stack_floats(INPUTS)
    for lane in range(len(skills)):
        mirrored[lane] = perceive(obs[:, lane], lane, memory[lane], streams, skills[lane], own, 1)
        for index in range(INPUTS):
            inputs[index, lane] = own[index]


@kernel
def _press(
    obs: Matrix, memory: Matrix, skills: Numbers, choices: Integers, mirrored: Flags, keys: Integers
) -> None:
    for lane in range(len(skills)):
        keys[lane] = press(obs[:, lane], memory[lane], skills[lane], choices[lane], mirrored[lane])


class Style:
    """The pairs of keys that each band of skills has pressed of late, and what each costs."""

    def __init__(self) -> None:
        self.counts = np.zeros((len(STYLE_WEIGHTS), ACTIONS, ACTIONS))
        self.costs = np.zeros_like(self.counts)

    def update(self) -> None:
        human = HUMAN["human"].histo2
        own = human.sum() * self.counts / self.counts.sum(axis=(1, 2), keepdims=True).clip(1)
        excess = np.log((own + SMOOTHING) / (human + SMOOTHING))
        self.costs = STYLE_WEIGHTS[:, None, None] * excess
        self.counts *= FORGETTING


class SkilledRaces:
    """A group of races, as `ppo.Envs`. Each lane has a skill of its own."""

    def __init__(self, style: Style, skills: NDArray[np.float64], seed: int) -> None:
        self.races = Races(RACE, GROUP, symmetric=False)
        self.races.episodes.set_opponent(OPPONENTS, self.races.episodes.every_race)
        self.races.reset(seed)
        self._style, self._skills = style, skills
        self._bands = np.minimum(skills * len(STYLE_WEIGHTS), len(STYLE_WEIGHTS) - 1).astype(int)
        self._streams = np.random.default_rng(seed).integers(2**63, size=GROUP, dtype=np.uint64)
        self._obs, self._inputs = (np.empty((n, GROUP), np.float32) for n in (ENTRIES, INPUTS))
        self._memory = np.zeros((GROUP, SLOTS), np.float32)
        self._mirrored, self._keys = np.zeros(GROUP, bool), np.zeros(GROUP, np.int64)
        self._look()

    def _look(self) -> None:
        self.races.observe(self._obs)
        _perceive(
            self._obs, self._memory, self._streams, self._skills, self._inputs, self._mirrored
        )

    def observe(self, inputs: Matrix) -> None:
        inputs[:] = self._inputs

    def step(self, actions: Actions) -> tuple[Numbers, Endings | None]:
        before = self._keys.copy()
        _press(self._obs, self._memory, self._skills, actions, self._mirrored, self._keys)
        rewards, endings = self.races.step(self._keys)
        pairs = (self._bands * ACTIONS + before) * ACTIONS + self._keys
        np.add.at(self._style.counts.ravel(), pairs, 1.0)
        slowness = (1 - np.abs(self._obs[Obs.SPEED]) * (SPEED_UNIT / BRISK)).clip(0)
        rewards = rewards - self._style.costs.take(pairs) - CRAWL_COST * slowness
        if endings:
            endings = endings._replace(last_inputs=self._inputs.copy())
            self._memory[endings.ended] = 0
        self._look()
        return rewards, endings


def train(steps: int = STEPS, seed: int = 0, tell: Callable[..., None] = print) -> Matrix:
    """The network's genes."""
    random, style = np.random.default_rng(seed), Style()
    first = int(race_seeds(seed, 1, Purpose.TRAINING)[0])
    skills = np.linspace(0, 1.1, GROUP).clip(0, 1)
    groups = [SkilledRaces(style, skills, first + index * GROUP) for index in range(GROUPS)]
    network = new_network(INPUTS, HIDDEN, ACTIONS, True, random)
    ppo = Ppo(network, categorical(ACTIONS), groups, GROUP, SETTINGS, threads=1)
    updates = steps // ppo.experience.values.size
    with threadpool_limits(1, "blas"):
        for update in range(updates):
            done = update / updates
            for group in groups:
                group.races.episodes.set_reward_settings(RACE.reward.changed(training_done=done))
            ppo.update(random, LEARNING_RATE * (1 - done), done)
            style.update()
            if update % 100 == 0:
                tell(f"{done:.0%}: a reward of {ppo.experience.rewards.mean():.4f} a step")
    return policy_parameters(network, ACTIONS)
