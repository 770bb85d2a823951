"""The conditions under which every method runs. They change its process for good."""

import builtins
import functools
import importlib
import multiprocessing.process
import random
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from carrace_gym.benchmarking.budget import MeteredTask
from carrace_gym.sim.meter import IN_ANOTHER_PROCESS


def seed_global_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def impose_conditions(task: MeteredTask) -> None:
    """Take imports off the clock, seed torch whenever it comes, and refuse pools of processes."""
    is_torch_seeded = False

    def off_the_clock(load: Callable[..., Any]) -> Any:
        @functools.wraps(load)
        def imported(*arguments: Any, **options: Any) -> Any:
            nonlocal is_torch_seeded
            may_bring_torch = "torch" not in sys.modules  # torch's own imports find it half made
            task.off_the_clock.on_start(None)
            try:
                module = load(*arguments, **options)
                if may_bring_torch and not is_torch_seeded and "torch" in sys.modules:
                    is_torch_seeded = True
                    sys.modules["torch"].manual_seed(task.seed)
                return module
            finally:
                task.off_the_clock.on_end(None)

        return imported

    builtins.__import__ = off_the_clock(builtins.__import__)
    importlib.import_module = off_the_clock(importlib.import_module)
    # Neither the time of a pool's processes can be seen from here, nor the files that they read.
    process: Any = multiprocessing.process.BaseProcess
    process.start = lambda _: task.refuse(IN_ANOTHER_PROCESS)
