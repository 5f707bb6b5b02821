"""From what a user typed to a subject."""

import re
from collections.abc import Sequence
from pathlib import Path

from ctlab.harness.rtl.subject import Hardware
from ctlab.harness.subjects.base import Subject
from ctlab.harness.subjects.builtin import BuiltinKem
from ctlab.harness.subjects.c_file import CFile
from ctlab.harness.subjects.described.subjects import FILE_NAME, read_subject
from ctlab.harness.subjects.dudect import SOURCE_SUFFIXES, DudectHarness, is_harness
from ctlab.harness.subjects.gf2x import Gf2xSubject
from ctlab.harness.subjects.kem_folder import KemFolder
from ctlab.harness.subjects.ntt import NttSubject
from ctlab.harness.subjects.steps import RolloSteps
from ctlab.impls import registry
from ctlab.impls.errors import UsageError, unknown


def resolve_subjects(
    arguments: Sequence[str], includes: Sequence[str] = (), base: Path = Path()
) -> list[Subject]:
    """Beside a dudect harness, other source files are its further sources, not subjects."""
    folders = [base / Path(each).expanduser() for each in includes]
    for folder in (folder for folder in folders if not folder.is_dir()):
        raise UsageError(f"-I {folder}: no such folder")
    paths = {argument: base / Path(argument).expanduser() for argument in arguments}
    harnesses = [argument for argument, path in paths.items() if is_harness(path)]
    further = {
        argument: path
        for argument, path in paths.items()
        if harnesses and argument not in harnesses and _is_plain_source(path)
    }
    subjects = [
        DudectHarness(_name(argument, base), paths[argument], list(further.values()), folders)
        if argument in harnesses
        else resolve_subject(argument, base, folders)
        for argument in arguments
        if argument not in further
    ]
    if folders and not any(isinstance(each, CFile | DudectHarness) for each in subjects):
        raise UsageError("-I applies only to a .c file; a subject.toml has `includes`")
    return subjects


def _is_plain_source(path: Path) -> bool:
    if path.suffix not in SOURCE_SUFFIXES or not path.is_file():
        return False
    return not re.search(rb"\bvoid\s+subject\s*\(", path.read_bytes())


def _name(argument: str, base: Path) -> str:
    return argument if base == Path() else str(base / Path(argument).expanduser())


def resolve_subject(argument: str, base: Path = Path(), includes: Sequence[Path] = ()) -> Subject:
    """A built-in subject by name, or else a path, taken from `base` if it is relative."""
    path = base / Path(argument).expanduser()
    if builtin := registry.find(argument):
        return BuiltinKem(builtin)
    if not path.exists() and (member := _of_a_family(argument)):
        return member
    name = _name(argument, base)
    if path.is_dir():
        described = path / FILE_NAME
        return read_subject(name, described) if described.is_file() else KemFolder(name, path)
    if path.is_file():
        if path.suffix == ".c":
            return CFile(name, path, includes)
        if path.suffix.lower() == ".toml":
            return read_subject(name, path)
        raise UsageError(
            f"{name} is not a subject: give a .c file, a {FILE_NAME} or a KEM's folder"
        )
    if path.suffix or argument.startswith((".", "/", "~")):
        raise UsageError(f"{name}: no such file or folder")
    raise unknown("subject", argument, [each.name for each in registry.LISTED])


def _of_a_family(name: str) -> Subject | None:
    if ring := registry.find_ring(name):
        return Gf2xSubject(ring)
    if transform := registry.find_transform(name):
        return NttSubject(transform)
    if design := registry.find_design(name):
        return Hardware(design)
    if name.endswith("/steps") and (rollo := registry.find(name.replace("/steps", "/ct"))):
        return RolloSteps(name, rollo)
    return None
