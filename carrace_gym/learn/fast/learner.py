"""`fast-ppo` as the learner of a training run."""

import dataclasses
import functools
import math
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import ThreadpoolController

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.families.networks.rescued import Rescued
from carrace_gym.agents.family import Genome
from carrace_gym.io import migrations
from carrace_gym.learn.fast.categorical import categorical
from carrace_gym.learn.fast.gaussian import gaussian
from carrace_gym.learn.fast.network import new_network, policy_parameters, set_policy
from carrace_gym.learn.fast.ppo import Ppo, PpoSettings
from carrace_gym.learn.fast.races import Races
from carrace_gym.learn.settings import FAST_PPO, NetworkTraining, check_rollout_size
from carrace_gym.runs.learner import Learner, Task
from carrace_gym.runtime.extras import check_extra
from carrace_gym.sim.car.actions import STICKS
from carrace_gym.validation.checks import Count, Fraction, finite_array, whole_number
from carrace_gym.validation.settings import build

if TYPE_CHECKING:
    from tensorboard.summary import Writer

_GROUP = 256  # envs: enough for efficient products, and few enough to stay in the cache
_STEPS_TO_FIT_VALUE = 400  # of each env: several times as far as the usual discounts look ahead


@dataclass(frozen=True, kw_only=True)
class FastPpoSettings(PpoSettings):
    """The table `model` of a run's settings."""

    episode_steps: Count | None = None  # training races are cut to this, which frees a lost car
    scattered_starts: Fraction = 0.0  # that option of the race, for the training races alone
    all_seats: Fraction = 0.0  # the share of the groups in whose races it drives every car
    rescued: bool = False  # whether its agent is of that family; the training is the same


def fast_ppo_settings(training: NetworkTraining) -> FastPpoSettings:
    for name in training.model:
        if advice := migrations.advice_on(name):
            raise ValueError(f"{name} is not in the table model.{advice}")
    settings = build(FastPpoSettings, training.model, "fast-ppo")
    check_rollout_size(settings.n_steps, training.n_envs)
    if (settings.scattered_starts or settings.rescued) and not training.config.circuits:
        raise ValueError("scattered_starts and rescued are for circuits.")
    if settings.rescued and training.family.actions is STICKS:
        raise ValueError("rescued is for discrete actions.")
    return settings


class FastLearner(Learner):
    name = FAST_PPO
    libraries = ("scipy",)

    def __init__(self, task: Task, training: NetworkTraining, folder: Path) -> None:
        super().__init__(task)
        self._training = training
        self._family = training.family
        settings = fast_ppo_settings(training)
        config = training.config
        if settings.rescued:
            self._family = Rescued(**dataclasses.asdict(self._family))
        if settings.episode_steps and settings.episode_steps < (config.max_episode_steps or 0):
            config = config.changed(max_episode_steps=settings.episode_steps)
        if settings.scattered_starts:
            config = config.changed(scattered_starts=settings.scattered_starts)
        groups = math.ceil(training.n_envs / _GROUP)
        crowds = math.ceil(settings.all_seats * groups)
        seats = config.num_cars if crowds else 1
        self._size = seats * math.ceil(training.n_envs / groups / seats)  # learning cars a group
        self._groups = [
            Races(config, self._size, training.symmetric, group < crowds) for group in range(groups)
        ]
        for group in self._groups:
            task.follow(group)
        policy = (gaussian if self._family.actions is STICKS else categorical)(self._family.outputs)
        network = new_network(
            inputs=self._family.layers[0][0],
            hidden=training.hidden,
            actions=policy.heads,
            is_relu=training.activation == "relu",
            random=np.random.default_rng(task.seed),
        )
        self._ppo = Ppo(network, policy, self._groups, self._size, settings, task.threads)
        self._random: np.random.Generator | None = None  # until the races begin
        self._steps_to_fit_value = 0
        self._blas = ThreadpoolController()
        self._logs = folder / "tensorboard"
        if training.tensorboard:
            check_extra("learn")

    def advance(self) -> int:
        task, ppo = self.task, self._ppo
        if self._random is None:
            self._random = np.random.default_rng([task.seed, task.steps_done])
            for group in self._groups:
                group.reset(task.first_seed(self._size))
        rate = self._training.learning_rate_at(task.done)
        with self._blas.limit(limits=1, user_api="blas"):  # its threads collapse on busy cores
            if task.steps_done < self._steps_to_fit_value:
                scalars = ppo.fit_value(self._random)
            else:
                scalars = ppo.update(self._random, rate, task.done) | {"learning_rate": rate}
        steps = ppo.experience.values.size
        if self._training.tensorboard:
            scalars["reward_a_step"] = float(ppo.experience.rewards.mean())
            for name, value in scalars.items():
                self._writer.add_scalar(f"train/{name}", value, task.steps_done + steps)
        return steps

    def log_scalars(self, scalars: Mapping[str, float]) -> None:
        for name, value in scalars.items() if self._training.tensorboard else ():
            self._writer.add_scalar(f"curve/{name}", value, self.task.steps_done)

    @functools.cached_property
    def _writer(self) -> "Writer":
        from tensorboard.summary import Writer

        writer = Writer(str(self._logs))
        weakref.finalize(self, writer.close)
        return writer

    def agent(self) -> Controller:
        return Controller(self._family, policy_parameters(self._ppo.network, self._family.outputs))

    def adopt(self, genome: Genome) -> None:
        set_policy(self._ppo.network, genome, self._family.outputs)
        self._steps_to_fit_value = _STEPS_TO_FIT_VALUE * len(self._groups) * self._size

    def state(self) -> dict[str, object]:
        ppo = self._ppo
        return {
            "parameters": ppo.network.parameters,
            "moments": ppo.moments,
            "adam_steps": ppo.adam_steps,
        }

    def restore(self, state: dict[str, object]) -> None:
        ppo = self._ppo
        for own, name in ((ppo.network.parameters, "parameters"), (ppo.moments, "moments")):
            own[:] = finite_array(name, state[name], 1e30).reshape(own.shape)
        ppo.adam_steps = whole_number("adam_steps", state["adam_steps"], 0)
