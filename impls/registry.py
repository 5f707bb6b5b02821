"""The subjects that ship with ctlab."""

from collections.abc import Mapping

from ctlab.impls.model import Builtin
from ctlab.impls.rollo.params import SETS
from ctlab.impls.rollo.profiles import PROFILES
from ctlab.impls.rollo.subject import Rollo

BUILTINS: Mapping[str, Builtin] = {
    subject.name: subject
    for subject in (Rollo(params, profile) for params in SETS for profile in PROFILES)
}


def find(name: str) -> Builtin | None:
    """The built-in subject with this name, such as `rollo-i-128/ct`."""
    return BUILTINS.get(name)
