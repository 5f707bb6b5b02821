"""A subject, compiled: the one piece of object code that every analysis examines."""

import contextlib
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from ctlab.harness.compiler import Library, compile_library, link
from ctlab.harness.files import digest_of, file_digest
from ctlab.harness.process import Command, NotCheckedError
from ctlab.harness.subjects.base import DRIVERS, PACKAGE, Operation, Subject, Use
from ctlab.harness.targets import native
from ctlab.harness.targets.device import DEFAULT_CALL_SECONDS, Signature
from ctlab.harness.toolchain import Toolchain
from ctlab.impls.model import Recipe

# A fixed load address makes addresses comparable between runs, and binding at start-up keeps the
# dynamic linker out of the first call.
_LINK_FLAGS = ("-no-pie", "-Wl,-z,now", "-Wl,-z,noexecstack", "-ldl")


@dataclass(frozen=True)
class Build:
    """Subject × back end × compiler × flags × methods. It is compiled on first use."""

    subject: Subject
    toolchain: Toolchain
    use: Use = field(default_factory=dict)
    timeout: float = DEFAULT_CALL_SECONDS
    """Seconds allowed for one call at full speed."""

    @property
    def label(self) -> str:
        methods = (f"{slot}={name}" for slot, name in self.use.items())
        tools = self.toolchain
        return " ".join([self.subject.name, *methods, f"({tools.backend} {tools.cc} {tools.opt})"])

    @cached_property
    def recipe(self) -> Recipe:
        return self.subject.recipe(self.toolchain.backend, self.use)

    @cached_property
    def library(self) -> Library:
        return compile_library(self.recipe, self.toolchain)

    @cached_property
    def adapter(self) -> Library:
        recipe = self.subject.adapter(self.toolchain.backend, self.use)
        recipe = replace(
            recipe,
            include_dirs=(*self.library.include_dirs, *recipe.include_dirs, DRIVERS),
            flags=(*self.recipe.flags, *recipe.flags, "-fno-lto"),
        )
        return compile_library(recipe, self.toolchain)

    @cached_property
    def signatures(self) -> dict[str, Signature]:
        sizes = struct.iter_unpack("<3I", _read_symbol(self.adapter, "ctlab_operation_sizes"))
        rows = enumerate(zip(self.subject.operations, sizes, strict=False))
        return {name: Signature(name, index, *size) for index, (name, size) in rows}

    @cached_property
    def source_files(self) -> frozenset[Path]:
        """The subject's own sources and headers: the files that a finding can point into."""
        inputs = {path for each in self.library.objects for path in each.inputs}
        return frozenset(path for path in inputs if not self.toolchain.is_system_header(path))

    @cached_property
    def source_digest(self) -> str:
        return digest_of(sorted(file_digest(path) for path in self.source_files))

    @cached_property
    def program(self) -> Path:
        """The executable that serves every native analysis."""
        return self.link_with("driver", "channel", "probe", "snapshot")

    def link_with(self, *drivers: str) -> Path:
        """The library and its adapter, linked with the named files of `drivers/`."""
        self.toolchain.require_runnable()
        sources = tuple(DRIVERS / f"{name}.c" for name in (*drivers, "tape"))
        harness = compile_library(Recipe(sources), Toolchain(self.toolchain.cc, "-O2"))
        objects = [each.path for each in (*harness.objects, *self.adapter.objects)]
        inputs = [*objects, self.library.archive]
        return link(drivers[0], inputs, [*_LINK_FLAGS, *self.recipe.libraries], self.toolchain)

    def operation(self, name: str) -> Operation:
        return self.subject.operation(self, name)

    def start(
        self,
        wrapper: Command = (),
        slowdown: float = 1,
        environment: Mapping[str, str] | None = None,
    ) -> contextlib.AbstractContextManager[native.NativeDevice]:
        """Run the build, perhaps under a tool that needs `slowdown` times the time limit."""
        sanitized = "-fsanitize" in self.toolchain.opt  # sanitizers reserve terabytes
        return native.start(
            self.program, self.timeout * slowdown, wrapper, not sanitized, environment
        )

    def manifest(self) -> dict[str, object]:
        """All that went into the library."""
        return {
            "schema": 1,
            "subject": self.subject.name,
            "backend": self.toolchain.backend,
            "use": dict(self.use),
            "compiler": self.toolchain.version,
            "command": [self.toolchain.cc, *self.toolchain.command[1:], *self.recipe.flags],
            "libraries": list(self.recipe.libraries),
            "source_digest": self.source_digest,
            "sources": {
                display_path(path): file_digest(path) for path in sorted(self.source_files)
            },
        }


def display_path(path: Path) -> str:
    """Relative to ctlab for its own files, and to the working folder for files below that."""
    if path.is_relative_to(PACKAGE / "impls") or path.is_relative_to(DRIVERS):
        return str(path.relative_to(PACKAGE))
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _read_symbol(library: Library, name: str) -> bytes:
    for each in library.objects:
        with each.path.open("rb") as file:
            elf = ELFFile(file)
            table = elf.get_section_by_name(".symtab")
            assert isinstance(table, SymbolTableSection)
            for symbol in table.get_symbol_by_name(name) or ():
                if symbol["st_shndx"] != "SHN_UNDEF":
                    data: bytes = elf.get_section(symbol["st_shndx"]).data()
                    return data[symbol["st_value"] :][: symbol["st_size"]]
    raise NotCheckedError(f"the adapter lacks {name}")
