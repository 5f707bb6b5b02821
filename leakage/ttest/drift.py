"""Takes the machine's changes of pace out of a run of timings."""

import numpy as np
from numpy.typing import NDArray

from ctlab.leakage.ttest.welch import Floats

_NEIGHBOURS = np.array([1, 1, 1, 1, 0, 1, 1, 1, 1])
_FEWEST = 16
_COARSEST_TIMER = 64


class Leveller:
    """A call is corrected by its neighbours and its batch, never by its own class. Their classes
    are random, so the correction can neither make a difference between classes nor hide one."""

    def __init__(self) -> None:
        self.level = 0.0
        """Of the first batch, to which the others are scaled."""

    def levelled(self, ticks: Floats, classes: NDArray[np.uint8], unit: int) -> Floats:
        """A batch that is mostly of one class is left alone: its level may be the leak."""
        if len(ticks) < _FEWEST or not 0.25 < classes.mean() < 0.75:
            return ticks
        ticks = ticks - _local_pace(ticks, classes)
        level = float(ticks[ticks <= np.median(ticks)].mean())
        if level <= 0:
            return ticks
        self.level = self.level or level
        return unit * np.round(ticks * (self.level / level / unit))


def _local_pace(ticks: Floats, classes: NDArray[np.uint8]) -> Floats:
    """How slow the neighbours were, weighted by how well that predicts a call: on a quiet machine,
    not at all."""
    usual = np.minimum(ticks, np.quantile(ticks, 0.98))
    usual -= (np.bincount(classes, usual) / np.bincount(classes))[classes]
    around = np.convolve(usual, _NEIGHBOURS, "same")
    weight = (usual * around).sum() / max((around * around).sum(), 1)
    return np.asarray(np.clip(weight, 0, 1 / _NEIGHBOURS.sum()) * around)


def timer_step(values: Floats) -> float:
    """How far apart readings can lie, from distinct ones in rising order. AMD's counter moves by
    about 25 at a time, give or take 1."""
    gaps = np.diff(values)
    if not len(gaps):
        return 1.0
    wide = gaps[gaps > 2]
    in_pairs = len(values) > 2 and (values[2:] - values[:-2]).min() > 8
    if in_pairs and len(wide) and wide.min() <= _COARSEST_TIMER:
        return float(wide.min())
    return float(gaps.min())
