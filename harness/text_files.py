"""Reads users' text files however their editor saved them."""

import codecs
from pathlib import Path

from ctlab.impls.errors import UsageError


def detect_encoding(start: bytes) -> str:
    """The encoding of a file that begins with these bytes."""
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even_zeros, odd_zeros = start[::2].count(0), start[1::2].count(0)
    if max(even_zeros, odd_zeros) > len(start) / 4:
        return "utf-16-le" if odd_zeros > even_zeros else "utf-16-be"
    try:
        codecs.getincrementaldecoder("utf-8")().decode(start)
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8-sig"


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1) if path.stat().st_size <= limit else None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if data is None or len(data) > limit:
        raise UsageError(f"{path} is larger than the limit of {limit / (1 << 20):g} MiB")
    return data


def read_text(path: Path, limit: int) -> str:
    """The text of a file of at most `limit` bytes, with plain line ends."""
    data = read_bytes(path, limit)
    text = data.decode(detect_encoding(data), errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
