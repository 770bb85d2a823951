"""Counting every step that this process simulates, whichever env or function takes it."""

import os
import weakref
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from carrace_gym.sim.config import RaceConfig
from carrace_gym.sim.engine.kernels import Kernels
from carrace_gym.sim.state.streams import Streams

if TYPE_CHECKING:
    from carrace_gym.sim.circuits.circuit import Circuit

BARRED = "CARRACE_GYM_METERED_PROCESS"  # the variable that names the only one which may race
IN_ANOTHER_PROCESS = "A method must work in its own process. Use task.make_vec_env for many envs."


class StepMeter:
    """The `active` one is asked before any race starts or steps, and may raise to prevent that."""

    active: ClassVar["StepMeter | None"] = None
    steps_done = 0

    def meter_of(self, config: RaceConfig) -> "StepMeter":
        """The one that counts the races of this very object."""
        return self

    def admit(
        self,
        config: RaceConfig,
        circuits: "set[Circuit | None]",
        seeds: Streams,
        noise: NDArray[np.float32],
    ) -> None:
        """`noise` has the rows that the races really get, which `set_noise` may have changed."""

    def spend(self, steps: int) -> None:
        """A step is one frame of one learning car."""
        self.steps_done += steps


def kernels_for(races: Any) -> Kernels:
    """Those of a `RaceBatch`. With no meter they are the ground's own, which costs nothing."""
    own: Kernels = races.ground.kernels
    meter, batch, cars = StepMeter.active, weakref.proxy(races), races.learners
    if os.environ.get(BARRED, process := str(os.getpid())) != process:
        raise ValueError(IN_ANOTHER_PROCESS)
    if meter is None:
        return own
    meter = meter.meter_of(races.config)

    skip = races.config.frame_skip

    def start(*arguments: Any) -> int:
        meter.admit(batch.config, set(batch.circuits), batch.seeds, batch.noise_rows)
        return own.start(*arguments)

    def step_one(*arguments: Any) -> Any:
        meter.spend(skip)
        return own.step_one(*arguments)

    def step_many(blocks: Any, *arguments: Any) -> int:
        meter.spend(int(blocks["lanes"].sum()) * cars * skip)
        return own.step_many(blocks, *arguments)

    def run(blocks: Any, *arguments: Any) -> int:
        racing = sum(blocks["lanes"].tolist()) - sum(blocks["lanes_over"].tolist())
        meter.spend(racing * cars * arguments[-1])
        return own.run(blocks, *arguments)

    return own._replace(start=start, step_one=step_one, step_many=step_many, run=run)
