"""The real binary, as the symbolic engine needs it: a snapshot to start from, and replays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ctlab.leakage.symbolic.machine import Machine, Place
from ctlab.leakage.symbolic.snapshot import Snapshot
from ctlab.leakage.symbolic.trial import Trial

Sightings = NDArray[np.uint64]
"""A row for each execution of a place: the number of the call, and a digest of what showed. That
is the next instruction for a branch, the addresses for an access, the operands for a division."""


@dataclass(frozen=True)
class Observations:
    """If the calls did not all return, these are as far as they got."""

    finished: bool
    seen: dict[Place, Sightings]
    released: bytes
    """All that was declassified, in order."""
    output: bytes
    random_used: int


class Target(Protocol):
    slowdown: int
    """Roughly how many times as long as on this machine a replay takes."""

    def snapshot(self) -> Snapshot: ...

    def replay(
        self,
        machine: Machine,
        trial: Trial,
        places: Sequence[Place],
        most_hits: int,
        forced: bytes | None = None,
    ) -> Observations:
        """Runs the real binary from its start. Unless `forced` is None, what it declassifies is
        recorded, after being replaced by those bytes as far as they go."""
