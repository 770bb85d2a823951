"""Gymnasium environments for the point-to-point car race of the IEEE CEC 2007 competition.

Importing the package registers the env ids. The public names are listed in `__init__.pyi`, and each
is loaded on its first use, as numba is.
"""

import lazy_loader

from carrace_gym.envs.registration import register_envs

__version__ = "0.4.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register_envs()
