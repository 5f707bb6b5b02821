"""Digests, atomic writes and the cache folder."""

import contextlib
import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from ctlab.impls.errors import UsageError


def digest_of(*parts: object) -> str:
    """A digest of plain data. Paths count as their text."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    """The digest of a file's content, or "" if there is none."""
    try:
        status = path.stat()
        return _content_digest(path, status.st_ino, status.st_size, status.st_ctime_ns)
    except OSError:
        return ""


@lru_cache(maxsize=1 << 16)
def _content_digest(path: Path, *_identity: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


@contextlib.contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Give a scratch name that replaces `path` on success, so that no reader sees half a file."""
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """A failed write, as on a full disk, does not say by itself which file it was."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def write_atomically(path: Path, content: str | bytes) -> None:
    with naming(path), atomically(path) as scratch, scratch.open("wb") as file:
        file.write(content.encode(errors="replace") if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())


def make_folder(path: Path) -> Path:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        reason = "it is a file" if path.is_file() else error.strerror
        raise UsageError(f"cannot use {path} as a folder: {reason}") from None
    return path


def cache_folder(*names: str) -> Path:
    """A folder under `$CTLAB_CACHE`, by default `~/.cache/ctlab`. It is safe to delete."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    root = os.environ.get("CTLAB_CACHE") or Path(user_cache) / "ctlab"
    return make_folder(Path(root, *names).resolve())
