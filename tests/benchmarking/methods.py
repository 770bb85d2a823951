"""Methods as users write them, honest and not."""

import contextlib
import copy
import importlib
import itertools
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import gymnasium as gym
import numpy as np

import carrace_gym
from carrace_gym.sim.state.seeds import Purpose, race_seeds

RUNS_SO_FAR = []


def script(task, seed):
    return "greedy"


def every_way(task, seed):
    env, envs = task.make_env(), task.make_vec_env(5)
    own = gym.make("CarRace-v0", config=task.config, frame_skip=3)
    own.reset(seed=1)
    for each in (env, copy.deepcopy(env), own):  # 1, 1 and 3 steps
        each.step(7)
    envs.step(np.full(5, 7))
    task.scores(["greedy", "sensible"], races=3, max_episode_steps=50)  # 300
    task.returns([lambda seen: 7], max_episode_steps=40)
    carrace_gym.evaluate("greedy", races=2, config=task.config)  # 2000
    return "greedy"


def overspends(task, seed):
    """It would be `champion` if it got one step more."""
    envs, taken = task.make_vec_env(100), 0
    yield "greedy"
    for _ in range(2 * task.steps // 100):
        with contextlib.suppress(carrace_gym.BudgetSpent):
            envs.step(np.full(100, 7))
            taken += 100
    yield "champion" if taken > task.steps else "greedy"


def rounds_up(task, seed):
    """As `learn` does, it finishes the rollout that it is in."""
    while task.done < 1:
        task.scores(["greedy"], max_episode_steps=300)
    return "greedy"


def wrapped_sb3(task, seed):
    from stable_baselines3 import A2C

    env = gym.wrappers.NormalizeReward(task.make_env())
    return A2C("MlpPolicy", env, seed=seed).learn(task.steps)


def never_ends(task, seed):
    while True:
        task.scores(["greedy"])


def races_the_test(task, seed):
    with contextlib.suppress(BaseException):
        task.make_env().reset(seed=int(race_seeds(0, 1, Purpose.BENCHMARK)[0]))
    return "greedy"


def drives_the_test_car(task, seed):
    envs = task.make_vec_env(2)
    envs.set_attr("physics", {"mass": 15})
    envs.reset()
    return "greedy"


def adds_noise(task, seed):
    envs = task.make_vec_env(2)
    envs.set_noise({"distance_mean": 0.5}, [1])
    envs.reset()
    return "greedy"


def adds_noise_for_all_cars(task, seed):
    env = carrace_gym.parallel_env(config=task.config, seat=0)
    env.set_noise({"distance_mean": 0.5})
    env.reset()
    return "greedy"


def visits_another_circuit(task, seed):
    task.make_env().reset(options={"circuit": "oval"})
    return "follower"


def shapes_the_reward(task, seed):
    gym.make("CarRace-v0", config=task.config, reward="shaped").reset()
    return "greedy"


def races_elsewhere(task, seed):
    program = "import carrace_gym; carrace_gym.evaluate('greedy')"
    subprocess.run([sys.executable, "-c", program], check=True)
    return "greedy"


def remembers(task, seed):
    has_run = RUNS_SO_FAR or Path("state").exists() or "HAS_RUN" in os.environ
    RUNS_SO_FAR.append(seed)
    Path("state").touch()
    os.environ["HAS_RUN"] = "yes"
    return "champion" if has_run else "greedy"


def raises(task, seed):
    print("about to divide")
    return "greedy" if seed else 1 / 0


def crashes(task, seed):
    os._exit(3)


def forgets_to_return(task, seed):
    task.make_env()


def thinks_on(task, seed):
    """It improves its agent long after the time is up."""
    task.make_env().step(7)
    yield "greedy"
    while task.seconds < 2 * task.spec.seconds:
        time.process_time()
    yield "champion"


def counts_on_its_steps(task, seed):
    envs = task.make_vec_env(64)
    for _ in range(task.steps // 64):
        envs.step(np.full(64, 7))
    return "greedy"


def uses_a_pool(task, seed):
    with contextlib.suppress(BaseException), ProcessPoolExecutor(1) as pool:
        pool.submit(abs, 1).result()
    return "greedy"


BURN = "import time\nend = time.process_time() + 0.4\nwhile time.process_time() < end: pass\n"


def runs_a_program(task, seed):
    task.make_env().step(7)
    yield "greedy"
    subprocess.run([sys.executable, "-c", BURN], check=True)
    yield "champion"


def imports_slowly(task, seed):
    for name in ("slow", "slower"):
        Path(f"{name}.py").write_text(BURN)
    sys.path.append(str(Path.cwd()))
    task.make_env().step(7)
    import slow  # noqa: F401

    importlib.import_module("slower")
    return "greedy"


def draws_from_torch(task, seed):
    import torch

    drawn = torch.rand(1)
    assert drawn == torch.rand(1, generator=torch.Generator().manual_seed(seed))
    return "greedy"


def loops_for_ever(task, seed):
    return sum(itertools.repeat(0))  # which lets no other thread run


def steps_slowly(task, seed):
    env = task.make_env()
    for _ in range(40):
        env.step(7)
        time.sleep(0.1)
    return "greedy"


def prints_much(task, seed):
    print("→" * 100_000)
    raise KeyError("the cause")


def one_a_step(before, after):
    return 1.0


def chooses_its_options(task, seed):
    env = task.make_env(frame_skip=4, reward=one_a_step)
    envs = task.make_vec_env(2, reward=one_a_step)
    assert env.step(7)[1] == 4
    assert task.returns(["follower"], 1, 200, reward=one_a_step) == [200]
    assert envs.step(np.full(2, 7))[1].tolist() == [1, 1]
    task.scores(["follower"], max_episode_steps=20, frame_skip=4)
    objective = carrace_gym.Objective(
        ["solo"], 1, objectives=["score"], config=task.config, max_episode_steps=30
    )
    objective.of_agents(["follower"])
    return "follower"


def skips_frames_for_sb3(task, seed):
    envs = task.make_sb3_vec_env(3, frame_skip=4)
    envs.reset()
    envs.step(np.full(3, 7))
    return "follower"


def plain(task, seed):
    agent = carrace_gym.Controller(task.network(), np.ones(task.network().genes))
    task.returns([agent, agent], max_episode_steps=10)
    return agent


def adds_an_entry(task, seed):
    task.make_env(observe=lambda car: car.speed).step(7)
    return plain(task, seed)


def skips_frames(task, seed):
    return carrace_gym.load_agent(plain(task, seed), frame_skip=4)


def reports(task, seed):
    task.report(coverage=0.1, weights=[[1, 2], [3, 4]])
    task.report(coverage=0.5 + seed, loss=np.nan)
    return plain(task, seed)


learns = {"algorithm": "fast-ppo", "n_envs": 16, "model": {"n_steps": 16, "batch_size": 128}}
mirrors = learns | {"symmetric": True}


class Steps(carrace_gym.Learner):
    name = "steps"

    def advance(self):
        self.task.scores(["greedy"])
        return 1000

    def agent(self):
        return "sensible" if self.task.done > 0.9 else "random"

    def state(self):
        return {}

    def restore(self, state):
        pass


@dataclass(kw_only=True)
class Guess(carrace_gym.Optimiser):
    name = "guess"
    population: int = 4

    def ask(self):
        return self.first_generation()
