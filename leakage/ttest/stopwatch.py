"""Takes timings in batches, and makes them comparable."""

import time
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from ctlab.harness.subjects.base import Sampler
from ctlab.harness.targets.device import Signature
from ctlab.harness.targets.native import NativeDevice
from ctlab.harness.targets.timings import Draw
from ctlab.leakage.ttest.histogram import Histogram
from ctlab.leakage.ttest.welch import Floats

Source = Callable[[int], Draw]
"""Times that many calls, with the classes interleaved at random."""

_BATCH_SECONDS = 0.02
_BATCH_BYTES = 1 << 20
_LARGEST_BATCH = 1 << 15
_WARM_UP_SHARE = 32
_FEWEST_TO_LEVEL = 16


def interleaved(
    device: NativeDevice,
    signature: Signature,
    samplers: tuple[Sampler, Sampler],
    rng: np.random.Generator,
) -> Source:
    """Both classes take the same path from here: they are rows of one shuffled array."""
    most = max(2, _BATCH_BYTES // (signature.secret_bytes + signature.pub_bytes))

    def draw(count: int) -> Draw:
        count = min(count, most)
        firsts = (count + int(rng.integers(2))) // 2
        pool = np.vstack([samplers[0](firsts), samplers[1](count - firsts)])
        order = rng.permutation(count)
        timings = device.time(signature, pool.take(order, axis=0))
        return Draw((order >= firsts).astype(np.uint8), timings)

    return draw


class Stopwatch:
    """Each batch is scaled to a common level, which removes the machine's slow drift. The factor
    ignores the classes, so it can neither make a difference between them nor hide one."""

    def __init__(
        self,
        source: Source,
        rng: np.random.Generator,
        keep: Callable[[Draw], None] = lambda _: None,
    ) -> None:
        self._source = source
        self._rng = rng
        self._keep = keep
        self._level: float | None = None
        self.step = 0
        """The unit in which the time-stamp counter moves."""
        source(2)  # the first call may have to prepare inputs, or load code
        started = time.perf_counter()
        source(2)
        calls = int(2 * _BATCH_SECONDS / (time.perf_counter() - started))
        self.batch = max(2, min(calls, _LARGEST_BATCH))

    def draws(self, count: float, deadline: float) -> Iterator[Draw]:
        """`count` measurements, or as many as fit before `deadline` on the monotonic clock."""
        while count > 0 and (started := time.monotonic()) < deadline:
            size = int(min(self.batch, max(count, 2)))
            draw = self._source(size + size // _WARM_UP_SHARE)
            draw = draw[len(draw) // (_WARM_UP_SHARE + 1) :]
            if size == self.batch and time.monotonic() - started < _BATCH_SECONDS:
                self.batch = min(2 * self.batch, _LARGEST_BATCH)
            if draw := draw[: int(min(count, len(draw)))]:
                self.step = int(np.gcd(self.step, np.gcd.reduce(draw.timings["ticks"])))
                self._keep(draw)
                count -= len(draw)
                yield draw

    def measure(self, count: float, deadline: float) -> Histogram:
        timings = Histogram()
        for draw in self.draws(count, deadline):
            levelled = self._levelled(draw.timings["ticks"].astype(np.float64), draw.classes)
            timings += Histogram.in_halves(draw.classes, levelled, self._rng, self._level or 0)
        return timings

    def _levelled(self, ticks: Floats, classes: NDArray[np.uint8]) -> Floats:
        """A batch that is mostly of one class is left alone: its level may be the leak."""
        if len(ticks) < _FEWEST_TO_LEVEL or not 0.25 < classes.mean() < 0.75:
            return ticks
        level = float(ticks[ticks <= np.median(ticks)].mean())
        self._level = self._level or level
        return self.step * np.round(ticks * (self._level / level / self.step))
