"""The real binary, as the symbolic engines need it: a snapshot to start from, and replays."""

from collections.abc import Sequence
from typing import Protocol

from ctlab.harness.targets.device import Case
from ctlab.leakage.symbolic.lifter import Lifter
from ctlab.leakage.symbolic.machine import Place
from ctlab.leakage.symbolic.snapshot import Snapshot

Observations = dict[Place, list[bytes]]
"""What was seen at each execution of each place: the next instruction's address for a branch, the
addresses for a memory access, the operands for a division."""


class Target(Protocol):
    def snapshot(self, after: Case | None = None) -> Snapshot:
        """With `after`, memory is as one call on that input leaves it."""

    def observe(self, case: Case, places: Sequence[Place], lifter: Lifter) -> Observations | None:
        """Run the real binary. None if it crashed or did not end."""

    def differ(self, first: list[bytes], second: list[bytes]) -> bool:
        """Do two runs' observations of one place show a leak there?"""
