"""Names for the arrays that races give and take."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Observations: TypeAlias = NDArray[np.float32]
Integers: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
Numbers: TypeAlias = NDArray[np.float64]
Scores: TypeAlias = NDArray[Any]  # int64 points in the open field, float64 progress on a circuit
CAR_COLUMNS = ("x", "y", "vx", "vy", "heading", "spin")

# Observations, with a row a car; rewards; and then arrays with a column a car, and a row for each
# of a ground's `info_names`. Three more flags follow those.
Report: TypeAlias = tuple[Observations, Numbers, Scores, Integers, Flags]
TERMINATED, TRUNCATED, FILLED_IN = -3, -2, -1
