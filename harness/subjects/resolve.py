"""From what a user typed to a subject."""

from pathlib import Path

from ctlab.harness.subjects.base import Subject
from ctlab.harness.subjects.builtin import BuiltinKem
from ctlab.harness.subjects.c_file import CFile
from ctlab.harness.subjects.described.subjects import FILE_NAME, read_subject
from ctlab.harness.subjects.gf2x import Gf2xSubject
from ctlab.harness.subjects.kem_folder import KemFolder
from ctlab.impls import registry
from ctlab.impls.errors import UsageError, unknown


def resolve_subject(argument: str, base: Path = Path()) -> Subject:
    """A built-in subject by name, or else a path, taken from `base` if it is relative."""
    if builtin := registry.find(argument):
        return BuiltinKem(builtin)
    path = base / Path(argument).expanduser()
    if not path.exists() and (ring := registry.find_ring(argument)):
        return Gf2xSubject(ring)
    name = argument if base == Path() else str(path)
    if path.is_dir():
        described = path / FILE_NAME
        return read_subject(name, described) if described.is_file() else KemFolder(name, path)
    if path.is_file():
        if path.suffix == ".c":
            return CFile(name, path)
        if path.suffix.lower() == ".toml":
            return read_subject(name, path)
        raise UsageError(
            f"{name} is not a subject: give a .c file, a {FILE_NAME} or a KEM's folder"
        )
    if path.suffix or argument.startswith((".", "/", "~")):
        raise UsageError(f"{name}: no such file or folder")
    raise unknown("subject", argument, [*registry.BUILTINS, *(r.name for r in registry.RINGS)])
