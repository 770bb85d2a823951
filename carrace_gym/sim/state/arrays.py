"""Names for the arrays that races give and take."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Observations: TypeAlias = NDArray[np.float32]
SensorRows: TypeAlias = NDArray[np.float32]  # in kernels: a row an entry, and a column a race
Integers: TypeAlias = NDArray[np.int64]
Bytes: TypeAlias = NDArray[np.uint8]
Flags: TypeAlias = NDArray[np.bool_]
Numbers: TypeAlias = NDArray[np.float64]
Scores: TypeAlias = NDArray[Any]  # int64 points in the open field, float64 progress on a circuit
CAR_COLUMNS = ("x", "y", "vx", "vy", "heading", "spin")
