"""The options of the analyses. Each is a command-line flag and a campaign key."""

import zlib
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ctlab.harness.targets.device import DEFAULT_CALL_SECONDS
from ctlab.impls.errors import UsageError, unknown

if TYPE_CHECKING:
    import numpy as np


def _option(
    default: Any,
    kind: type,
    text: str,
    *analyses: str,
    least: float = 0,
    most: float = 1e12,
    choices: tuple[str, ...] = (),
) -> Any:
    """An option of the named analyses, or of all if none is named."""
    details = {
        "type": kind,
        "help": text,
        "analyses": analyses,
        "range": (least, most),
        "choices": choices,
    }
    return field(default=default, metadata=details)


@dataclass(frozen=True)
class Settings:
    seed: int = _option(0, int, "the seed of all inputs", most=2**64)
    timeout: float = _option(
        DEFAULT_CALL_SECONDS, float, "seconds allowed for one call", least=0.01, most=10_000
    )
    rsp: Path | None = _option(None, Path, "a known-answer file to check against", "kat")
    evidence: str = _option(
        "proof",
        str,
        "what `clean` needs: a proof, or just a quiet dynamic run",
        "check",
        choices=("proof", "dynamic"),
    )
    inputs: str | None = _option(None, str, "the input classes to compare", "ttest")
    seconds: float | None = _option(
        None,
        float,
        "the budget in time",
        "ttest",
        "bench",
        "symbolic",
        "check",
        least=0.01,
        most=1e7,
    )
    samples: int | None = _option(
        None, int, "the budget in measurements", "ttest", "failures", least=1
    )

    def __post_init__(self) -> None:
        for option in fields(self):
            check_option(option, getattr(self, option.name))

    def rng(self, purpose: str) -> "np.random.Generator":
        """A generator that depends only on the seed and the purpose."""
        import numpy as np  # the command line reads this module, and must start quickly

        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode())])


def check_option(option: Field[Any], value: object) -> None:
    least, most = option.metadata["range"]
    if isinstance(value, int | float) and not least <= value <= most:
        raise UsageError(f"{option.name} must be from {least:g} to {most:g}, not {value}")
    if (choices := option.metadata["choices"]) and value is not None and value not in choices:
        raise unknown(option.name, str(value), choices)
    if isinstance(value, Path) and not value.exists():
        raise UsageError(f"{value}: no such file")
