"""The subjects that ship with ctlab."""

import re
from collections.abc import Mapping

from ctlab.impls.errors import UsageError, unknown
from ctlab.impls.gf2x import primes
from ctlab.impls.gf2x.subject import DEFAULT_INVERSION, Gf2x
from ctlab.impls.model import Builtin, Listed
from ctlab.impls.ntt import subject as ntt
from ctlab.impls.ntt.ring import is_power_of_two
from ctlab.impls.rollo.params import SETS
from ctlab.impls.rollo.profiles import PROFILES
from ctlab.impls.rollo.subject import Rollo
from ctlab.impls.rtl.designs import Design, Eliminator, Transformer

BUILTINS: Mapping[str, Builtin] = {
    subject.name: subject
    for subject in (Rollo(params, profile) for params in SETS for profile in PROFILES)
}
# The other families take any size. These are their examples.
RINGS = tuple(Gf2x(12323, profile) for profile in DEFAULT_INVERSION)
TRANSFORMS = tuple(ntt.Ntt(1024, profile) for profile in ntt.PROFILES)
DESIGNS = (Eliminator(83, 67, 16), Transformer(1024, 8))
LISTED: tuple[Listed, ...] = (*BUILTINS.values(), *RINGS, *TRANSFORMS, *DESIGNS)

_NUMBER = "([0-9]{1,100})"


def find(name: str) -> Builtin | None:
    """The built-in subject with this name, such as `rollo-i-128/ct`."""
    return BUILTINS.get(name)


def find_ring(name: str) -> Gf2x | None:
    """The same for a name such as `gf2x-12323/ct`. A size that cannot work is refused."""
    if not (match := re.fullmatch(rf"gf2x-{_NUMBER}/(\w+)", name)):
        return None
    p, profile = int(match[1]), match[2]
    if profile not in DEFAULT_INVERSION:
        raise unknown("profile", profile, DEFAULT_INVERSION)
    if reason := primes.obstacle(p):
        raise UsageError(f"{name}: {reason}; the nearest P that works is {primes.nearest(p)}")
    return Gf2x(p, profile)


def find_transform(name: str) -> ntt.Ntt | None:
    if not (match := re.fullmatch(rf"ntt-{_NUMBER}/(ct|nonct)", name)):
        return None
    if not (is_power_of_two(n := int(match[1])) and 2 <= n <= ntt.LARGEST):
        raise UsageError(f"{name}: N must be a power of two from 2 to {ntt.LARGEST}")
    return ntt.Ntt(n, match[2])


def find_design(name: str) -> Design | None:
    if match := re.fullmatch(rf"systolic-{_NUMBER}x{_NUMBER}(?:-h{_NUMBER})?/rtl", name):
        rows, columns = int(match[1]), int(match[2])
        return Eliminator(rows, columns, int(match[3] or min(rows, columns)))
    if match := re.fullmatch(rf"ntt-{_NUMBER}-d{_NUMBER}/rtl", name):
        return Transformer(int(match[1]), int(match[2]))
    return None
