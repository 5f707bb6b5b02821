"""A subject, compiled: the one piece of object code that every analysis examines."""

import contextlib
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import overload

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from ctlab.harness.compiler import Library, compile_library, files_in_flags, link
from ctlab.harness.files import cache_folder, digest_of, file_digest
from ctlab.harness.link_map import image_digest
from ctlab.harness.process import Command, NotCheckedError
from ctlab.harness.shared_libraries import loaded_by
from ctlab.harness.subjects.base import DRIVERS, PACKAGE, Operation, Subject, Use
from ctlab.harness.targets import native
from ctlab.harness.targets.device import DEFAULT_CALL_SECONDS, Device, Signature
from ctlab.harness.targets.thumb_image import ThumbImage, read_image
from ctlab.harness.toolchain import Toolchain
from ctlab.impls.model import Recipe

# A fixed load address makes addresses comparable between runs, and binding at start-up keeps the
# dynamic linker out of the first call.
_LINK_FLAGS = ("-no-pie", "-Wl,-z,now", "-Wl,-z,noexecstack", "-ldl")
_BARE_METAL_FLAGS = ("-nostdlib", "-Wl,--gc-sections", "-Wl,-z,max-page-size=4096")
_INSPECTION = ("inspect", "probe", "routines", "snapshot", "start_up")
_NO_BOARD = Recipe(())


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
    def recipes(self) -> list[Recipe]:
        """All that is compiled, but for ctlab's own drivers."""
        has_adapter = not self.subject.analyses
        adapter = [self.subject.adapter(self.toolchain.backend, self.use)] if has_adapter else []
        return [self.recipe, *adapter]

    @property
    def tools(self) -> dict[str, str]:
        return {"cc": self.toolchain.version}

    def ingredients(self) -> list[object]:
        """The recipes, and by content the compiler and every file that it read. With a user's code
        they include the linked program, whatever went into it, and the libraries that it loads."""
        libraries = [self.library] if self.subject.analyses else [self.library, self.adapter]
        generated = cache_folder("generated").parts
        read = {path for each in libraries for file in each.objects for path in file.inputs}
        words = [*self.toolchain.command, *self.recipe.flags, *self.recipe.libraries]
        files = [path for path in read if path.parts[: len(generated)] != generated]
        files += [*files_in_flags(words), *self.subject.data_files]
        image = None
        if self.library.is_users:
            program = self._linked_alone() if self.subject.analyses else self.program
            image = image_digest(program)
            files += [] if self.toolchain.is_thumb else loaded_by(program)
        contents = sorted((path.name, file_digest(path)) for path in files)
        return [self.recipes, self.tools, self.toolchain.command[1:], contents, image]

    def _linked_alone(self) -> Path:
        """A subject with a `main` of its own, less the runtime that an analysis gives it."""
        flags = ["-no-pie", "-Wl,--unresolved-symbols=ignore-all", *self.recipe.libraries]
        return link("alone", [each.path for each in self.library.objects], flags, self.toolchain)

    @cached_property
    def library(self) -> Library:
        return compile_library(self.recipe, self.toolchain)

    @cached_property
    def adapter(self) -> Library:
        recipe = self.subject.adapter(self.toolchain.backend, self.use)
        separable = ("-ffunction-sections",) if self.toolchain.is_thumb else ()  # for firmware
        recipe = replace(
            recipe,
            include_dirs=(*self.library.include_dirs, *recipe.include_dirs),
            flags=(*self.recipe.flags, *recipe.flags, "-fno-lto", *separable),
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
        """The executable that serves every analysis."""
        if self.toolchain.is_thumb:
            return self.link_bare_metal(DRIVERS / "emulated.ld", "emulated", "routines")
        return self.link_with("driver", "channel", "measure", *_INSPECTION)

    @cached_property
    def image(self) -> ThumbImage:
        """The program of a Thumb build, as the emulator loads it."""
        return read_image(self.program)

    def link_with(self, *drivers: str) -> Path:
        """The library and its adapter, linked with the named files of `drivers/`."""
        self.toolchain.require_native()
        return self._link(drivers, [*_LINK_FLAGS, *self.recipe.libraries])

    def link_bare_metal(
        self, script: Path, *drivers: str, board: Recipe = _NO_BOARD, flags: Sequence[str] = ()
    ) -> Path:
        """The same for a Cortex-M, whose memory the linker script lays out. The drivers are
        compiled along with `board`, and `flags` are the linker's."""
        if self.toolchain.has_c_library:
            libraries = [*self.recipe.libraries, "-lc"]
        else:
            libraries = [name for name in self.recipe.libraries if name != "-lm"]
            drivers = (*drivers, "freestanding")
        group = ["-Wl,--start-group", *libraries, "-lgcc", "-Wl,--end-group"]
        return self._link(drivers, [*_BARE_METAL_FLAGS, *flags, "-T", str(script), *group], board)

    def _link(
        self, drivers: Sequence[str], flags: Sequence[str], board: Recipe = _NO_BOARD
    ) -> Path:
        sources = tuple(DRIVERS / f"{name}.c" for name in (*drivers, "tape"))
        recipe = replace(board, sources=(*sources, *board.sources))
        harness = compile_library(recipe, self.toolchain.for_drivers)
        objects = [each.path for each in (*harness.objects, *self.adapter.objects)]
        inputs = [*objects, *self.library.link_inputs]
        return link(drivers[0], inputs, flags, self.toolchain)

    def operation(self, name: str) -> Operation:
        return self.subject.operation(self, name)

    @overload
    def start(self) -> contextlib.AbstractContextManager[Device]: ...

    @overload
    def start(
        self, wrapper: Command, slowdown: float = 1
    ) -> contextlib.AbstractContextManager[native.NativeDevice]: ...

    def start(
        self, wrapper: Command = (), slowdown: float = 1
    ) -> contextlib.AbstractContextManager[Device]:
        """Run the build where it belongs. With a wrapper, this is `start_native`."""
        if wrapper or not self.toolchain.is_thumb:
            return self.start_native(wrapper, slowdown)
        from ctlab.harness.targets.cortex_m import EmulatedDevice  # Unicorn is slow to load

        return contextlib.closing(EmulatedDevice(self.image, self.timeout))

    def start_native(
        self,
        wrapper: Command = (),
        slowdown: float = 1,
        environment: Mapping[str, str] | None = None,
    ) -> contextlib.AbstractContextManager[native.NativeDevice]:
        """Run the build on this machine, perhaps under a tool `slowdown` times as slow."""
        self.toolchain.require_native()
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
    if path.is_relative_to(PACKAGE / "impls") or path.is_relative_to(PACKAGE / "harness"):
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
