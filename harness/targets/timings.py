"""Timed calls, as `drivers/ticks.h` sends them."""

import numpy as np
from numpy.typing import NDArray

TIMING = np.dtype([("ticks", "<i8"), ("decisions", "<u4"), ("watched", "<u4")])
Timings = NDArray[np.void]
