"""Recipes for the C under this folder."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from ctlab.impls.model import Recipe

IMPLS = Path(__file__).resolve().parent


def own_recipe(
    backend: str,
    sources: Iterable[str],
    generated: Mapping[str, str],
    parts: tuple[Recipe, ...] = (),
) -> Recipe:
    primitives = IMPLS / "common" / ("avx2" if backend == "avx2" else "portable")
    paths = tuple(IMPLS / source for source in dict.fromkeys(sources))
    return Recipe(paths, (IMPLS, primitives), generated, ("-std=c11",), parts=parts)
