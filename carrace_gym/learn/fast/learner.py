"""`fast-ppo` as the learner of a training run."""

import contextlib
import copy
import dataclasses
import io
import json
import math
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from threadpoolctl import threadpool_limits

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.interface import Agent
from carrace_gym.io.files import write_files
from carrace_gym.io.formats import Format
from carrace_gym.learn.fast.categorical import categorical
from carrace_gym.learn.fast.gaussian import gaussian
from carrace_gym.learn.fast.network import Matrix, new_network, policy_parameters
from carrace_gym.learn.fast.ppo import Ppo, PpoSettings
from carrace_gym.learn.fast.races import Races
from carrace_gym.learn.settings import Training, check_rollout_size
from carrace_gym.runtime.extras import needs_extra
from carrace_gym.runtime.threads import checked_threads
from carrace_gym.sim.actions import STICKS
from carrace_gym.sim.config import RaceConfig
from carrace_gym.validation.checks import Count, Fraction, between, finite_array, whole_number
from carrace_gym.validation.settings import build

CHECKPOINT = Format("fast-ppo checkpoint", 1, ("steps", "seconds", "history", "adam_steps"))
_GROUP = 256  # envs: enough for efficient products, and few enough to stay in the cache


@dataclass(frozen=True, kw_only=True)
class FastPpoSettings(PpoSettings):
    """The table `model` of a run's settings."""

    episode_steps: Count | None = None  # training races are cut to this, which frees a lost car
    # The fraction of the run by which the reward has changed into plain points, if it does; and
    # what an opponent's point then costs.
    points_from: Annotated[float, between(1e-6, 1)] | None = None
    opponent_point_cost: Fraction = 0.0
    # On a circuit: the fraction of the run by which the penalties count in full; the share of races
    # that begin anywhere on the road; and the cost of a step at rest, or against another car.
    penalties_from: Annotated[float, between(1e-6, 1)] = 0.5
    scattered_starts: Fraction = 0.0
    crawl_cost: Annotated[float, between(0, 100)] = 0.0
    car_contact_cost: Annotated[float, between(0, 100)] = 0.0
    # What a place gained is worth. Within the discount's horizon, passing pays too little.
    place_bonus: Annotated[float, between(0, 100)] = 0.0
    all_seats: Fraction = 0.0  # the share of the groups in whose races it drives every car


def fast_ppo_settings(training: Training) -> FastPpoSettings:
    settings = build(FastPpoSettings, training.model, "fast-ppo")
    check_rollout_size(settings.n_steps, training.n_envs)
    if settings.opponent_point_cost and settings.points_from is None:
        raise ValueError("opponent_point_cost needs points_from; or else use the reward margin.")
    for name in ("scattered_starts", "crawl_cost", "car_contact_cost", "place_bonus"):
        if getattr(settings, name) and not training.config.circuits:
            raise ValueError(f"{name} is for circuits.")
    return settings


class FastLearner:
    checkpoint_file: ClassVar[str] = "checkpoint.npz"
    libraries: ClassVar[tuple[str, ...]] = ("scipy",)

    def __init__(self, training: Training, threads: int | None) -> None:
        self._training, self._settings = training, fast_ppo_settings(training)
        self.threads, self.steps = checked_threads(threads), 0
        config, steps = training.config, self._settings.episode_steps
        config = config.changed(max_episode_steps=min(config.steps, steps or config.steps))
        groups = math.ceil(training.n_envs / _GROUP)
        self._family, crowds = training.family, math.ceil(self._settings.all_seats * groups)
        seats = config.num_cars if crowds else 1
        self._size = seats * math.ceil(training.n_envs / groups / seats)  # learning cars a group
        self._groups = [self._races(config, self._size, group < crowds) for group in range(groups)]
        self._policy = (gaussian if self._family.actions is STICKS else categorical)(
            self._family.outputs
        )
        shape = self._family.layers[0][0], training.hidden, self._policy.heads
        network = new_network(
            *shape, training.activation == "relu", np.random.default_rng(training.seed)
        )
        self._ppo = Ppo(
            network, self._policy, self._groups, self._size, self._settings, self.threads
        )

    def _races(self, config: RaceConfig, cars: int, all_seats: bool) -> Races:
        training, count = self._training, cars // config.num_cars if all_seats else cars
        scattered = self._settings.scattered_starts
        return Races(config, count, training.reward, training.symmetric, all_seats, scattered)

    def policy(self, made: Mapping[str, Any] | None = None) -> Controller:
        return Controller(
            self._family, policy_parameters(self._ppo.network, self._family.outputs), made
        )

    def set_opponents(self, pool: Sequence[Agent | None]) -> None:
        for group in self._groups:
            group.set_opponents(pool)

    def learn(self, first_seed: int, logs: Path | None, after_update: Callable[[], float]) -> None:
        training, settings, ppo = self._training, self._settings, self._ppo
        for index, group in enumerate(self._groups):
            group.reset(first_seed + index * self._size)
        random = np.random.default_rng([training.seed, self.steps])
        # BLAS's own threads spin, and collapse on busy cores.
        with threadpool_limits(1, "blas"), scalar_log(logs) as log:
            self._load_kernels()
            while (done := after_update()) < 1:
                for group in self._groups:
                    group.shaping = max(1 - done / (settings.points_from or math.inf), 0.0)
                    group.opponent_point_cost = settings.opponent_point_cost
                    if training.config.circuits:
                        group.crawl_cost = settings.crawl_cost
                        group.place_bonus = settings.place_bonus
                        group.car_contact_cost = settings.car_contact_cost
                        group.forgiven = max(1 - done / settings.penalties_from, 0.0)
                rate = training.learning_rate_at(done)
                losses = ppo.update(random, rate, done)
                self.steps += ppo.experience.values.size
                reward = float(ppo.experience.rewards.mean()) if logs else 0.0
                log(self.steps, losses | {"learning_rate": rate, "reward_a_step": reward})

    def _load_kernels(self) -> None:
        """One update of a tiny copy, so that compiling does not count as training."""
        settings = dataclasses.replace(self._settings, n_steps=1, n_epochs=1)
        races = self._races(self._training.config, 2, False)
        network = copy.deepcopy(self._ppo.network)
        races.reset(0)
        tiny = Ppo(network, self._policy, [races], 2, settings, 1)
        tiny.update(np.random.default_rng(0), 0.0, 0.0)

    def save(self, path: Path, progress: Mapping[str, Any], past_selves: Matrix) -> None:
        ppo, stored = self._ppo, io.BytesIO()
        text = CHECKPOINT.text({"steps": self.steps, "adam_steps": ppo.adam_steps, **progress})
        arrays = {
            "parameters": ppo.network.parameters,
            "moments": ppo.moments,
            "past_selves": past_selves,
        }
        np.savez(
            stored, allow_pickle=False, progress=np.frombuffer(text.encode(), np.uint8), **arrays
        )
        write_files(path.parent, {path.name: stored.getvalue()})

    def load(self, path: Path) -> tuple[dict[str, Any], Matrix]:
        ppo = self._ppo
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                progress = CHECKPOINT.checked(json.loads(stored["progress"].tobytes()))
                for own, name in ((ppo.network.parameters, "parameters"), (ppo.moments, "moments")):
                    own[:] = finite_array(name, stored[name], 1e30).reshape(own.shape)
                ppo.adam_steps = whole_number("adam_steps", progress["adam_steps"], 0)
                return progress, stored["past_selves"]
        except (ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile) as error:
            raise CHECKPOINT.refusal(
                path, f"it is damaged, or of another network: {error}"
            ) from None

    def finish(self, folder: Path) -> None:
        pass


@contextlib.contextmanager
def scalar_log(folder: Path | None) -> Iterator[Callable[[int, Mapping[str, float]], None]]:
    """Yields a function that writes a step's numbers for TensorBoard, if there is a folder."""
    if folder is None:
        yield lambda step, scalars: None
        return
    with needs_extra("learn"):
        from tensorboard.summary import Writer

    def log(step: int, scalars: Mapping[str, float]) -> None:
        for name, value in scalars.items():
            writer.add_scalar(f"train/{name}", value, step)

    with contextlib.closing(Writer(str(folder))) as writer:
        yield log
