"""Compilers, their flags, and the back ends they build for."""

import shlex
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ctlab.harness.machine import cpu_features
from ctlab.harness.process import NotCheckedError, require_tool, run
from ctlab.impls.errors import UsageError, unknown

DEFAULT_CC = "gcc"
DEFAULT_OPT = "-O3"

# Debug data changes no instruction. Valgrind 3.19 cannot read clang's DWARF 5. Level 1 has lines
# and inlined calls, and spares the compiler from tracking variables, which can take it minutes.
DEBUG_FLAGS = ("-gdwarf-4", "-g1")


@dataclass(frozen=True)
class Backend:
    summary: str
    flags: tuple[str, ...] = ()
    features: tuple[str, ...] = ()

    def missing_features(self) -> list[str]:
        return [feature for feature in self.features if feature not in cpu_features()]


BACKENDS = {
    "avx2": Backend(
        "x86-64 with AVX2, PCLMULQDQ and AES-NI",
        flags=("-mavx2", "-mpclmul", "-maes", "-mbmi", "-mbmi2", "-mpopcnt"),
        features=("avx2", "pclmulqdq", "aes", "bmi1", "bmi2", "popcnt"),
    ),
    "portable": Backend("plain C"),
}


@dataclass(frozen=True)
class Toolchain:
    """A compiler, the user's flags and a back end."""

    cc: str = DEFAULT_CC
    opt: str = DEFAULT_OPT
    backend: str = "portable"

    def __post_init__(self) -> None:
        if self.backend not in BACKENDS:
            raise unknown("back end", self.backend, BACKENDS)
        try:
            shlex.split(self.opt)
        except ValueError as error:
            raise UsageError(f"cannot read the flags {self.opt!r}: {error}") from None

    @property
    def command(self) -> list[str]:
        """The compiler and its flags. The user's come after the back end's, and so win."""
        flags = [*BACKENDS[self.backend].flags, *shlex.split(self.opt)]
        return [require_tool(self.cc), *flags, *DEBUG_FLAGS]

    @property
    def is_thumb(self) -> bool:
        return self.backend == "cortex-m4"

    def binutil(self, name: str) -> str:
        """Such as `objdump`, for this target."""
        return f"arm-none-eabi-{name}" if self.is_thumb else name

    @property
    def version(self) -> str:
        return tool_version(self.cc)

    def require_runnable(self) -> None:
        """A back end that the processor lacks is reported, never swapped for another."""
        if missing := BACKENDS[self.backend].missing_features():
            raise NotCheckedError(
                f"this processor lacks {', '.join(missing)}, which the {self.backend} back end "
                "needs; try --backend portable"
            )

    def is_system_header(self, path: Path) -> bool:
        return any(path.is_relative_to(folder) for folder in _system_include_dirs(self.cc))


@cache
def tool_version(name: str) -> str:
    """The first line of `name --version`."""
    result = run([require_tool(name), "--version"], timeout=60)
    lines = (result.stdout or result.stderr).strip().splitlines()
    if result.returncode or not lines:
        raise NotCheckedError(f"`{name} --version` failed, so {name} is not usable")
    return lines[0]


@cache
def _system_include_dirs(cc: str) -> tuple[Path, ...]:
    listing = run([require_tool(cc), "-xc", "-E", "-v", "-"], timeout=60).stderr
    folders = listing.partition("<...> search starts here:")[2].partition("End of search")[0]
    return tuple(Path(line.strip()).resolve() for line in folders.splitlines() if line.strip())
