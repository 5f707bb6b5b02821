"""Confirms alarms: two secrets, under one public input, that make the real binary differ there."""

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ctlab.harness.targets.device import Case
from ctlab.leakage.symbolic.lifter import Lifter
from ctlab.leakage.symbolic.machine import Place
from ctlab.leakage.symbolic.target import Observations, Target


@dataclass(frozen=True)
class Witness:
    pub: bytes
    secret_a: bytes
    secret_b: bytes

    def to_json(self) -> dict[str, str]:
        return {name: value.hex() for name, value in vars(self).items()}


class Replayer:
    def __init__(self, target: Target, lifter: Lifter, secret_bits: bytes) -> None:
        self.witnesses: dict[Place, Witness] = {}
        self._target = target
        self._lifter = lifter
        self._secret_bits = secret_bits

    def search(self, alarms: Mapping[Place, Case], cases: Sequence[Case], deadline: float) -> None:
        """Try each input that raised an alarm against secrets that often take shortcuts."""
        for base in dict.fromkeys([*alarms.values(), *cases]):
            size = len(base.secret)
            echo = (base.pub * size)[:size].ljust(size, b"\0")  # so that a comparison runs long
            secrets = [case.secret for case in cases]
            others = dict.fromkeys([*secrets[:2], bytes(size), b"\xff" * size, echo, *secrets])
            self.replay(alarms, base, others, deadline)

    def replay(
        self,
        places: Iterable[Place],
        base: Case,
        secrets: Iterable[bytes],
        deadline: float = math.inf,
    ) -> None:
        """Compare `base` with each secret in turn. Its public bits are those of `base`."""
        watched: list[Place] = []
        reference: Observations | None = None
        for secret in (self._with_public_bits_of(base.secret, each) for each in secrets):
            if secret == base.secret:
                continue
            if (unconfirmed := [p for p in places if p not in self.witnesses]) != watched:
                watched = unconfirmed
                reference = self._target.observe(base, watched, self._lifter) if watched else None
            if reference is None or time.monotonic() > deadline:
                return
            seen = self._target.observe(Case(secret, base.pub), watched, self._lifter) or {}
            for place in seen:
                if self._target.differ(reference[place], seen[place]):
                    self.witnesses[place] = Witness(base.pub, base.secret, secret)

    def _with_public_bits_of(self, base: bytes, secret: bytes) -> bytes:
        return bytes(
            s & m | b & ~m for b, s, m in zip(base, secret, self._secret_bits, strict=True)
        )
