"""The subjects that ship with ctlab."""

import re
from collections.abc import Mapping

from ctlab.impls.errors import UsageError, unknown
from ctlab.impls.gf2x import primes
from ctlab.impls.gf2x.subject import DEFAULT_INVERSION, Gf2x
from ctlab.impls.model import Builtin
from ctlab.impls.rollo.params import SETS
from ctlab.impls.rollo.profiles import PROFILES
from ctlab.impls.rollo.subject import Rollo

BUILTINS: Mapping[str, Builtin] = {
    subject.name: subject
    for subject in (Rollo(params, profile) for params in SETS for profile in PROFILES)
}
RINGS = tuple(Gf2x(12323, profile) for profile in DEFAULT_INVERSION)
"""Examples: `find_ring` takes any size."""


def find(name: str) -> Builtin | None:
    """The built-in subject with this name, such as `rollo-i-128/ct`."""
    return BUILTINS.get(name)


def find_ring(name: str) -> Gf2x | None:
    """The same for a name such as `gf2x-12323/ct`. A size that cannot work is refused."""
    if not (match := re.fullmatch(r"gf2x-([0-9]{1,100})/(\w+)", name)):
        return None
    p, profile = int(match[1]), match[2]
    if profile not in DEFAULT_INVERSION:
        raise unknown("profile", profile, DEFAULT_INVERSION)
    if reason := primes.obstacle(p):
        raise UsageError(f"{name}: {reason}; the nearest P that works is {primes.nearest(p)}")
    return Gf2x(p, profile)
