"""Compiling, archiving and linking, cached by content.

Every cached file is named by a digest and arrives by rename, so concurrent runs can share a cache.
"""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ctlab.harness.files import atomically, cache_folder, digest_of, file_digest, write_atomically
from ctlab.harness.machine import usable_cores
from ctlab.harness.process import Command, NotCheckedError, describe_exit, require_tool, run
from ctlab.harness.toolchain import NEWLIB_REMEDY, Toolchain
from ctlab.impls.model import Recipe

COMPILE_SECONDS = 300


@dataclass(frozen=True)
class ObjectFile:
    path: Path
    inputs: tuple[Path, ...]
    """The source and every header it read."""


@dataclass(frozen=True)
class Library:
    """The compiled files of a recipe."""

    objects: tuple[ObjectFile, ...]
    include_dirs: tuple[Path, ...]
    archiver: str

    @property
    def archive(self) -> Path:
        paths = [each.path for each in self.objects]
        path = cache_folder("archives") / f"{digest_of(paths)}.a"
        if not path.exists():
            with atomically(path) as scratch:
                _run_step("archiving", [require_tool(self.archiver), "rcsD", scratch, *paths])
        return path


def compile_library(recipe: Recipe, toolchain: Toolchain) -> Library:
    generated = write_generated(recipe.generated)
    compiled = (name for name in recipe.generated if name.endswith((".c", ".cc", ".cpp", ".cxx")))
    sources = [*recipe.sources, *(generated / name for name in compiled)]
    include_dirs = (generated, *recipe.include_dirs)
    base = [*toolchain.command, *recipe.flags]

    def compile_one(source: Path) -> ObjectFile:
        folder = generated
        if (needed := recipe.generated_for.get(str(source))) is not None:
            folder = write_generated({name: recipe.generated[name] for name in needed})
        folders = (f"-I{each}" for each in (folder, *recipe.include_dirs))
        return _compile(source, [*base, *folders], toolchain)

    with ThreadPoolExecutor(len(usable_cores())) as compilers:
        objects = tuple(compilers.map(compile_one, sources))
    return Library(objects, include_dirs, toolchain.binutil("ar"))


def link(name: str, inputs: Sequence[Path], flags: Sequence[str], toolchain: Toolchain) -> Path:
    """An executable of cached objects and archives."""
    named_files = [file_digest(path) for path in files_in_flags([*toolchain.command, *flags])]
    key = digest_of(toolchain.command, toolchain.version, inputs, flags, named_files)
    path = cache_folder("programs") / f"{name}-{key}"
    if not path.exists():
        with atomically(path) as scratch:
            _run_step("linking", [*toolchain.command, "-o", scratch, *inputs, *flags], toolchain)
    return path


def files_in_flags(words: Iterable[str]) -> list[Path]:
    """Such as the compiler itself, a library, `@options` and `-specs=FILE`."""
    names = (word.removeprefix("@").rpartition("=")[2] for word in words)
    return [Path(name) for name in names if os.path.isfile(name)]  # noqa: PTH113


def write_generated(files: Mapping[str, str]) -> Path:
    folder = cache_folder("generated", digest_of(dict(files)))
    for name, text in files.items():
        if not (folder / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(folder / name, text)
    return folder


def _compile(source: Path, command: list[str], toolchain: Toolchain) -> ObjectFile:
    """Compile unless the command and all that it read last time are unchanged."""
    folder = cache_folder("objects")
    surroundings = [os.environ.get(name) for name in ("CPATH", "C_INCLUDE_PATH")]
    if any(not flag.startswith(("-O", "-g", "-m", "-I/", "-D", "/")) for flag in command):
        surroundings.append(str(Path.cwd()))  # a flag may name a relative path
    named_files = [file_digest(path) for path in files_in_flags(command)]
    key = digest_of(command, toolchain.version, named_files, source, surroundings)
    listing = folder / f"{key}.json"

    def named_by(inputs: Iterable[Path]) -> ObjectFile:
        inputs = tuple(inputs)
        state = [file_digest(path) for path in inputs], _shadows(inputs, command, toolchain)
        return ObjectFile(folder / f"{source.stem}-{digest_of(key, state)}.o", inputs)

    if listing.exists():
        cached = named_by(map(Path, json.loads(listing.read_text())))
        if cached.path.exists():
            return cached
    with atomically(listing) as scratch:
        output = scratch.with_suffix(".o")
        scratch.touch()
        started = scratch.stat().st_ctime_ns
        arguments: Command = ["-MD", "-MT", "x", "-MF", scratch, "-c", source, "-o", output]
        _run_step(f"compiling {source.name}", [*command, *arguments], toolchain)
        inputs = sorted({source.resolve(), *_read_dependencies(scratch)})
        compiled = named_by(inputs)
        if any(
            path.stat().st_ctime_ns > started
            for path in inputs
            if folder.parent not in path.parents
        ):
            output.unlink()
            raise NotCheckedError(f"{source.name} or a header changed while it was being compiled")
        output.replace(compiled.path)
        scratch.write_text(json.dumps([str(path) for path in inputs]))
    return compiled


def _shadows(inputs: Sequence[Path], command: list[str], toolchain: Toolchain) -> list[str]:
    """Files on the search path named like an input: a new one may now be included in its place."""
    folders = {Path(flag[2:]) for flag in command if flag.startswith("-I")}
    folders |= {path.parent for path in inputs if not toolchain.is_system_header(path)}
    names = {path.name for path in inputs} | {path.parent.name for path in inputs}
    return sorted(
        f"{folder}/{name}"
        for folder in folders
        if folder.is_dir()
        for name in names.intersection(os.listdir(folder))  # noqa: PTH208
    )


def _read_dependencies(path: Path) -> list[Path]:
    """The prerequisites of the one make rule that `-MD` wrote."""
    rule = os.fsdecode(path.read_bytes()).replace("\\\n", " ").partition(":")[2]
    words = re.findall(r"(?:\\[ #]|\S)+", rule)
    return [Path(re.sub(r"\\([ #])", r"\1", word).replace("$$", "$")).resolve() for word in words]


def _run_step(doing: str, command: Command, toolchain: Toolchain | None = None) -> None:
    result = run(command, COMPILE_SECONDS, env={**os.environ, "LC_ALL": "C"})
    if result.returncode:
        lines = result.stderr.strip().splitlines()
        errors = [line for line in lines if re.search(r"error|undefined|multiple|cannot", line)]
        reason = "\n".join((errors or lines)[:5]) or f"the tool {describe_exit(result.returncode)}"
        lacks_something = re.search(r"\.h: No such file|undefined reference", reason)
        if lacks_something and toolchain and not toolchain.has_c_library:
            reason += f"\n{NEWLIB_REMEDY}"
        raise NotCheckedError(f"{doing} failed: {reason}")
