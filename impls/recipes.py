"""Recipes for the C under this folder."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from ctlab.impls.model import Recipe

IMPLS = Path(__file__).resolve().parent


def own_recipe(backend: str, sources: Iterable[str], generated: Mapping[str, str]) -> Recipe:
    folders = (IMPLS, IMPLS / "common" / ("avx2" if backend == "avx2" else "portable"))
    paths = tuple(IMPLS / source for source in dict.fromkeys(sources))
    reached = {str(path): _generated_reached(path, folders, generated) for path in paths}
    return Recipe(paths, folders, generated, ("-std=c11",), generated_for=reached)


def _generated_reached(
    source: Path, folders: tuple[Path, ...], generated: Mapping[str, str]
) -> list[str]:
    seen: set[str] = set()
    unread = list(_included_by(str(source), folders))
    while unread:
        if (name := unread.pop()) not in seen:
            seen.add(name)
            unread += (
                _includes(generated[name]) if name in generated else _included_by(name, folders)
            )
    return sorted(seen & generated.keys())


@cache
def _included_by(name: str, folders: tuple[Path, ...]) -> list[str]:
    """Our C names every header from one of the folders, and never through a macro."""
    found = (folder / name for folder in folders if (folder / name).is_file())
    return [each for path in found for each in _includes(path.read_text(encoding="utf-8"))]


def _includes(text: str) -> list[str]:
    return re.findall(r'#include "([^"]+)"', text)
