"""Times two classes of inputs, interleaved at random."""

import time

import numpy as np

from ctlab.harness.subjects.base import Sampler
from ctlab.harness.targets.device import Signature
from ctlab.harness.targets.native import NativeDevice
from ctlab.leakage.ttest.histogram import Histogram
from ctlab.leakage.ttest.welch import Floats

_BATCH_SECONDS = 0.02
_BATCH_BYTES = 4 << 20
_WARM_UP_SHARE = 32
_FEWEST_TO_LEVEL = 16


class Stopwatch:
    """Each batch is scaled to a common level, which removes the machine's slow drift. The factor
    ignores the classes, so it can neither make a difference between them nor hide one."""

    def __init__(
        self,
        device: NativeDevice,
        signature: Signature,
        samplers: tuple[Sampler, Sampler],
        rng: np.random.Generator,
    ) -> None:
        self._device = device
        self._signature = signature
        self._samplers = samplers
        self._rng = rng
        self._level: float | None = None
        self.step = 0
        """The unit in which the time-stamp counter moves."""
        started = time.perf_counter()
        self._device.time(signature, samplers[1](2))
        calls = int(2 * _BATCH_SECONDS / (time.perf_counter() - started))
        self._batch = max(2, min(calls, self._largest_batch))

    @property
    def _largest_batch(self) -> int:
        return max(2, _BATCH_BYTES // (self._signature.secret_bytes + self._signature.pub_bytes))

    def measure(self, count: int, deadline: float) -> Histogram:
        """`count` measurements, or as many as fit before `deadline` on the monotonic clock."""
        timings = Histogram()
        while len(timings) < count and (started := time.monotonic()) < deadline:
            size = min(self._batch, count - len(timings))
            timings += self._measure_batch(size)
            if size == self._batch and time.monotonic() - started < _BATCH_SECONDS:
                self._batch = min(2 * self._batch, self._largest_batch)
        return timings

    def _measure_batch(self, size: int) -> Histogram:
        warm_up = size // _WARM_UP_SHARE
        total = size + warm_up
        order = self._rng.permutation(total)
        classes = (order >= total // 2).astype(np.uint8)
        pool = np.vstack([self._samplers[0](total // 2), self._samplers[1](total - total // 2)])
        ticks = self._device.time(self._signature, pool[order])["ticks"][warm_up:]
        self.step = int(np.gcd(self.step, np.gcd.reduce(ticks)))
        return Histogram.of(classes[warm_up:], self._levelled(ticks.astype(np.float64)))

    def _levelled(self, ticks: Floats) -> Floats:
        if len(ticks) < _FEWEST_TO_LEVEL:
            return ticks
        level = float(ticks[ticks <= np.median(ticks)].mean())
        self._level = self._level or level
        return self.step * np.round(ticks * (self._level / level / self.step))
