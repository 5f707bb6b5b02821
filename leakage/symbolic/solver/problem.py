"""What the solver is asked, and what it answers."""

from dataclasses import dataclass, field

from ctlab.leakage.own_code import OwnCode
from ctlab.leakage.symbolic.machine import Place
from ctlab.leakage.symbolic.snapshot import Snapshot
from ctlab.leakage.symbolic.witness import Witness


@dataclass(frozen=True)
class Problem:
    snapshot: Snapshot
    secret_bits: bytes
    """A mask over the secret buffer. Its clear bits are public, like all of `pub`."""
    own_code: OwnCode
    suspects: frozenset[Place]
    """The interpreter's alarms that no witness confirms yet."""
    settled: frozenset[Place]
    """Accepted or confirmed already: explore on, but ask no question there."""


@dataclass
class Answer:
    complete: bool = False
    """Every path was followed to its end, and every question on it was decided."""
    shortfall: str = ""
    """If not, why: such as `angr was stopped after 30 s`."""
    candidates: dict[Place, Witness] = field(default_factory=dict)
    """Inputs that should differ at each place. They count only once they have been replayed."""
    fault: str = ""
    """How some input makes the operation crash, if one does."""
    paths: int = 0
