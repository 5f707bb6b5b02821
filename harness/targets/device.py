"""What every place that runs a build has in common."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

RandomSource = Callable[[int], bytes]

DEFAULT_CALL_SECONDS = 10.0


@dataclass(frozen=True)
class Signature:
    """An operation's place in the adapter's table, and the sizes of its three buffers."""

    name: str
    index: int
    out_bytes: int
    secret_bytes: int
    pub_bytes: int


@dataclass(frozen=True)
class Case:
    """The inputs of one call."""

    secret: bytes
    pub: bytes
    label: str = ""


class Device(Protocol):
    """A running build."""

    def call(self, signature: Signature, case: Case, random: RandomSource | None = None) -> bytes:
        """The output of one call. With `random`, that serves each request to `randombytes`."""
