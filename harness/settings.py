"""The options of the analyses. Each is a command-line flag and a campaign key."""

import zlib
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ctlab.harness.processors import PROCESSORS
from ctlab.harness.targets.device import DEFAULT_CALL_SECONDS
from ctlab.impls.errors import UsageError, unknown

if TYPE_CHECKING:
    import numpy as np

EFFORT = ("seed", "timeout", "job_seconds", "seconds", "samples", "evidence", "keep", "keys")
PIN_CPU = ("check", "symbolic")
_POWER = ("tvla", "spa")


def _option(
    default: Any,
    kind: type,
    text: str,
    *analyses: str,
    least: float = 0,
    most: float = 1e12,
    choices: tuple[str, ...] = (),
    output: bool = False,
) -> Any:
    """An option of the named analyses, or of all if none is named."""
    details = {
        "type": kind,
        "help": text,
        "analyses": analyses,
        "range": (least, most),
        "choices": choices,
        "output": output,
    }
    return field(default=default, metadata=details)


@dataclass(frozen=True)
class Settings:
    seed: int = _option(0, int, "the seed of all inputs", most=2**64)
    timeout: float = _option(
        DEFAULT_CALL_SECONDS, float, "seconds allowed for one call", least=0.01, most=10_000
    )
    job_seconds: float | None = _option(
        None, float, "seconds allowed for one whole job", least=0.01, most=1e6
    )
    rsp: Path | None = _option(None, Path, "a known-answer file to check against", "kat")
    evidence: str = _option(
        "proof",
        str,
        "what `clean` needs: a proof, or just a quiet dynamic run",
        "check",
        choices=("proof", "dynamic"),
    )
    inputs: str | None = _option(None, str, "the input classes to compare", "ttest", "tvla")
    seconds: float | None = _option(
        None,
        float,
        "the budget in time",
        "ttest",
        "bench",
        "symbolic",
        "check",
        "tvla",
        least=0.01,
        most=1e7,
    )
    samples: int | None = _option(
        None, int, "the budget in measurements or traces", "ttest", "failures", "tvla", least=1
    )

    mode: str = _option(
        "default", str, "our statistics, or dudect's", "ttest", choices=("default", "dudect")
    )
    batch: int | None = _option(
        None, int, "the batch size of --mode dudect", "ttest", least=20, most=1e7
    )
    dudect: Path | None = _option(None, Path, "also run this copy of upstream dudect", "ttest")

    bench: str = _option(
        "emulated", str, "where power is measured", *_POWER, choices=("emulated", "chipwhisperer")
    )
    trigger: str | None = _option(
        None, str, "a slot or function: capture its first call, not the whole operation", "tvla"
    )
    noise: float = _option(4.0, float, "the model's noise, as σ in ADC codes", *_POWER, most=1e4)
    slope: float = _option(
        -5.4, float, "its ADC codes per bit of data", *_POWER, least=-1e3, most=1e3
    )
    pulse: str = _option(
        "1,0.7,0.5,0.35", str, "its pulse, with a height for each sample of a clock", *_POWER
    )
    jitter: int = _option(16, int, "its longest trigger delay, in samples", *_POWER, most=10_000)
    adc_bits: int = _option(10, int, "its ADC's range", *_POWER, least=4, most=15)

    method: str = _option(
        "paper", str, "the attack", "spa", choices=("paper", "single-trace", "masks", "rotation")
    )
    keys: int = _option(
        1, int, "how many keys to attack, from consecutive seeds", "spa", least=1, most=10_000
    )

    window: int | None = _option(
        None, int, "the most samples in a trace", "tvla", least=16, most=1 << 25
    )
    align: int | None = _option(
        None, int, "shift traces by up to this many samples", "tvla", most=1 << 20
    )
    align_at: int | None = _option(None, int, "the sample at which traces are matched", "tvla")
    groups: Path | None = _option(None, Path, "a 0 or 1 for each of --traces", "tvla")
    classes: Path | None = _option(None, Path, "a class for each of --traces, for the SNR", "tvla")
    keep: Path | None = _option(
        None, Path, "store the raw traces or timings in this folder", "tvla", "ttest", output=True
    )

    cpu: str | None = _option(
        None,
        str,
        "pin the x86-64 processor's features, by gcc's -march name or `native` (any processor)",
        *PIN_CPU,
        choices=PROCESSORS,
    )

    def __post_init__(self) -> None:
        for option in fields(self):
            check_option(option, getattr(self, option.name))

    def changed(self) -> dict[str, Any]:
        values = {option.name: getattr(self, option.name) for option in fields(self)}
        return {
            option.name: values[option.name]
            for option in fields(self)
            if values[option.name] != option.default
        }

    def as_flags(self) -> list[str]:
        return [f"--{name.replace('_', '-')}={value}" for name, value in self.changed().items()]

    def question(self) -> list[object]:
        """The options that change what is asked, and not just how well it is answered.

        Stored ids depend on the order of the fields, so a new field goes last."""
        asked = {
            k: v.name if isinstance(v, Path) else v
            for k, v in self.changed().items()
            if k not in EFFORT
        }
        return [asked.pop("inputs", None), asked.pop("rsp", None), *asked.items()]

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
    if isinstance(value, Path) and not (option.metadata["output"] or value.exists()):
        raise UsageError(f"{value}: no such file")
