"""Counting every step that this process simulates, whichever env or function takes it."""

import functools
import os
import weakref
from types import SimpleNamespace
from typing import Any, ClassVar, cast

import numpy as np

from carrace_gym.jit.compile import entry_point
from carrace_gym.sim.config import RaceConfig
from carrace_gym.sim.engine.kernels import Kernels
from carrace_gym.sim.state.blocks import Blocks

BARRED = "CARRACE_GYM_METERED_PROCESS"  # the variable that names the only one which may race
IN_ANOTHER_PROCESS = "A method must work in its own process. Use task.make_vec_env for many envs."


class StepMeter:
    """The `active` one is told of every start and step, and may raise to stop the races."""

    active: ClassVar["StepMeter | None"] = None
    steps_done = 0

    def meter_of(self, config: RaceConfig) -> "StepMeter":
        """The one that counts the races of this very object."""
        return self

    def admit(self, races: Any) -> None:
        """These are a `RaceBatch`, some of whose races begin."""

    def spend(self, steps: int) -> None:
        """A step is one frame of one learning car."""
        self.steps_done += steps


def kernels_for(races: Any) -> Kernels:
    """Those of a `RaceBatch`. With no meter they are the ground's own, which costs nothing."""
    own = entry_points(races.ground.kernels, races.block_type)
    meter = StepMeter.active
    batch = weakref.proxy(races)
    cars = races.learners
    if os.environ.get(BARRED, process := str(os.getpid())) != process:
        raise ValueError(IN_ANOTHER_PROCESS)
    if meter is None:
        return own
    meter = meter.meter_of(races.config)

    def start(*arguments: Any) -> int:
        meter.admit(batch)
        return own.start(*arguments)

    def step_one(*arguments: Any) -> Any:
        meter.spend(batch.config.frame_skip)
        return own.step_one(*arguments)

    def step_many(blocks: Blocks, *arguments: Any) -> int:
        *_, (first_frame, stop_frame), _, restarts, _ = arguments
        meter.spend(int(blocks["lanes"].sum()) * cars * (stop_frame - first_frame))
        ends = own.step_many(blocks, *arguments)
        if restarts:
            meter.admit(batch)
        return ends

    def run(blocks: Blocks, *arguments: Any) -> int:
        racing = sum(blocks["lanes"].tolist()) - sum(blocks["lanes_over"].tolist())
        meter.spend(racing * cars * arguments[-1])
        return own.run(blocks, *arguments)

    metered = {"start": start, "step_one": step_one, "step_many": step_many, "run": run}
    return cast(Kernels, SimpleNamespace(**vars(own) | metered))


@functools.cache
def entry_points(kernels: Kernels, block_type: np.dtype[np.void]) -> Kernels:
    """A ground's kernels for one type of block. Each is compiled when it is first called.

    They check no types, so every array that they are given must be contiguous.
    """
    own = SimpleNamespace()

    def first_call(name: str, *arguments: Any) -> Any:
        if isinstance(getattr(own, name), functools.partial):
            setattr(own, name, entry_point(getattr(kernels, name), arguments))
        return getattr(own, name)(*arguments)

    vars(own).update({name: functools.partial(first_call, name) for name in Kernels._fields})
    return cast(Kernels, own)
