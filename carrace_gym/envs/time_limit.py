"""Taking `max_episode_steps` over from `gym.make`, so that a race has one clock.

`gym.make` keeps that argument from the env, has no hook to ask it by, and starts a second clock in
a `TimeLimit`. That clock cannot lengthen a race, and no snapshot holds it. We know of no public way
round this, so this module, and no other, looks into `gym.make`'s frame. It changes one variable
there, in the call that is making the env.
"""

import ctypes
import sys
import traceback
from typing import Any

from gymnasium.envs import registration


def take_over_time_limit(spec: registration.EnvSpec) -> Any:
    """Return the limit of the `gym.make` that is giving an env this spec, and stop its `TimeLimit`.

    None means that it has no limit to give, or that the spec comes from elsewhere.
    """
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if frame.f_globals is not vars(registration):
            continue
        variables = frame.f_locals
        # The spec holds that very dict, so no other call of `make` can be taken for its own.
        if frame.f_code.co_name == "make" and variables.get("env_spec_kwargs") is spec.kwargs:
            limit = variables["max_episode_steps"]
            variables["max_episode_steps"] = -1  # its word for no `TimeLimit`
            if sys.version_info < (3, 13):  # since when a frame's variables write through
                ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), 0)
            return variables["env_spec"].max_episode_steps if limit is None else limit
    return None
