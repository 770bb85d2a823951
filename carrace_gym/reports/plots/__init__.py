"""The plots. Each loads matplotlib on its first use, so only drawing needs the render extra."""

import lazy_loader

from carrace_gym.runtime.extras import needs_extra

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = needs_extra("render")(_load)
