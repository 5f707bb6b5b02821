"""The registry of rules."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import TypeVar

from ctlab.leakage.symbolic.emitter import Emitter, NotModelledError

Slots = Sequence[int]
Rule = Callable[..., int]
"""From the emitter, the operands' slots and its pattern's groups, to the result's slot."""

R = TypeVar("R", bound=Rule)

_rules: list[tuple[re.Pattern[str], Rule]] = []


def rule(pattern: str) -> Callable[[R], R]:
    """Serve the operations whose names match. Groups of digits arrive as numbers."""

    def register(function: R) -> R:
        _rules.append((re.compile(f"Iop_{pattern}"), function))
        return function

    return register


@cache
def find_rule(name: str) -> Callable[[Emitter, Slots], int]:
    for pattern, function in _rules:
        if match := pattern.fullmatch(name):
            groups = [
                int(group) if group and group.isdigit() else group for group in match.groups()
            ]
            return lambda emitter, slots: function(emitter, slots, *groups)
    raise NotModelledError(f"it needs the operation {name.removeprefix('Iop_')}")
