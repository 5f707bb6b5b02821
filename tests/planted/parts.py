"""What a planted subject is made of.

A guard, a travel and a last step each own a stretch of the inputs, so any three combine:

    part        secret    pub
    travel      0..31     16..31
    guard       32..47    0..15
    last step             32..62
    mixing      48..55
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Scene:
    """What the runs that are compared have in common. Bytes are given as {index: value}."""

    calls: tuple = ({},)
    """The public bytes that matter, in each call."""
    declassified: dict = field(default_factory=dict)
    """Secret bytes that every run has."""
    rare: dict = field(default_factory=dict)
    """Secret bytes that most runs have."""
    offsets: tuple = (0, 0, 0)
    """Of `out`, `secret` and `pub`, from an aligned address."""
    feature: tuple = ()
    """A bit of cpuid's answer: leaf, register (0 is eax), bit and value."""


@dataclass(frozen=True)
class Guard:
    """C that decides whether `x` reaches `last_step`."""

    code: str
    on: Scene
    off: Scene | None
    definitions: str = ""


@dataclass(frozen=True)
class Travel:
    """C that brings a secret into `uint32_t x`. A secret of zero must arrive as zero."""

    code: str
    definitions: str = ""
    pub: dict = field(default_factory=dict)
    calls: int = 1


@dataclass(frozen=True)
class Kind:
    """Bodies for `last_step(out, x, pub)`: some that leak `x`, and some that do not."""

    leaks: tuple
    twins: tuple
    definitions: str = ""
    pub: dict = field(default_factory=dict)


def placed(start, values):
    return dict(enumerate(values, start))
