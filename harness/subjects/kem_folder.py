"""Someone else's KEM: a folder with `api.h`, in PQClean, SUPERCOP or NIST-package layout."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ctlab.harness.subjects import supercop
from ctlab.harness.subjects.base import DECLASSIFY, USER_FLAGS, Use
from ctlab.harness.subjects.kem import KemSubject, api_header
from ctlab.harness.subjects.source_scan import (
    COMPILED_SUFFIXES,
    defines_function,
    included_names,
    read_code,
)
from ctlab.impls.errors import UsageError
from ctlab.impls.model import KemAnswers, Recipe

MAX_FILES = 2000
_INCLUDED_SUFFIXES = (".h", ".inc", ".macros")
_VECTOR_HEADERS = {"immintrin.h", "x86intrin.h", "wmmintrin.h", "smmintrin.h", "tmmintrin.h"}


class KemFolder(KemSubject):
    def __init__(self, name: str, folder: Path, includes: Sequence[Path] = ()) -> None:
        """No stand-in is supplied for a header that is in one of the `includes`."""
        self.name = name
        self._other_dirs = tuple(includes)
        self.folder = folder.resolve()
        files = _code_files(self.folder)
        self._api = self._find_api(files)
        self._code = {path: read_code(path) for path in files}
        self._header_dirs = list(dict.fromkeys(p.parent for p in files if p.suffix == ".h"))
        self._add_pqclean_common()
        self._includes = included_names(self._code.values())
        self._prefix = self._find_prefix()
        flavour = self._api.parent.name
        if flavour.startswith(("aarch64", "neon")):
            raise UsageError(f"{name} is for Arm's A profile; name a portable or x86-64 folder")
        uses_intrinsics = bool(self._includes & _VECTOR_HEADERS) and flavour != "ref"
        vectorised = uses_intrinsics or flavour.startswith("avx")
        native = ("avx2", "portable") if vectorised else ("portable", "avx2")
        self.backends = (*native, "cortex-m4")

    def recipe(self, backend: str, use: Use) -> Recipe:
        # PQClean's declassification header does nothing, so it is always replaced.
        missing = {name for name in self._includes if not self._has_header(name)}
        missing |= {"crypto_declassify.h", *self._declarations()} - {"api.h", "kem.h"}
        support = supercop.supply(missing, self._api.parent)
        sources, generated = [], dict(support.generated)
        for path in self._sources():
            if defines_function(self._code[path], "(?:PQCLEAN_)?randombytes"):
                generated[f"ctlab_{len(generated)}_{path.name}"] = _with_weak_generator(path)
            else:
                sources.append(path)
        in_supercop = "crypto_kem.h" in missing & self._includes or any(
            "CRYPTO_NAMESPACE(" in text and "define CRYPTO_NAMESPACE" not in text
            for text in self._code.values()
        )
        # Older submissions define variables in headers, which compilers once allowed by default.
        lenient = () if self._prefix.startswith("PQCLEAN") else ("-fcommon",)
        return Recipe(
            (*sources, *support.sources, DECLASSIFY),
            (self._api.parent, *self._header_dirs, *support.include_dirs),
            generated,
            (*USER_FLAGS, *lenient, *(supercop.NAMESPACE_FLAGS if in_supercop else ())),
            (*support.libraries, "-lm"),
        )

    def api_header(self) -> str:
        names = tuple(dict.fromkeys(("stddef.h", "stdint.h", "api.h", *self._declarations())))
        code = "".join(self._code.get(self._api.with_name(name), "") for name in names)
        return api_header(self._prefix, names, code)

    def public_header(self, recipe: Recipe) -> str:
        return self._api.read_text(errors="replace")

    @property
    def data_files(self) -> list[Path]:
        """SUPERCOP keeps a KEM's checksums beside its implementations."""
        return [self._api.parent.parent / name for name in ("checksumsmall", "checksumbig")]

    def answers(self, use: Use) -> KemAnswers | None:
        paths = self.data_files
        if not all(path.is_file() for path in paths):
            return None
        small, big = (read_code(path).strip() for path in paths)
        return KemAnswers("", "", small, big, {})

    def _find_api(self, files: list[Path]) -> Path:
        found = [path for path in files if path.name == "api.h"]
        if self.folder / "api.h" in found:
            return self.folder / "api.h"
        if len(found) == 1:
            return found[0]
        if not found:
            raise UsageError(f"{self.name} has no api.h, so it is not a KEM folder")
        choices = ", ".join(str(path.parent.relative_to(self.folder)) for path in found[:8])
        raise UsageError(f"{self.name} holds several implementations; name one of them: {choices}")

    def _find_prefix(self) -> str:
        api = self._code[self._api]
        if "CRYPTO_SECRETKEYBYTES" in api and "CRYPTO_CIPHERTEXTBYTES" not in api:
            raise UsageError(f"{self._api} has no CRYPTO_CIPHERTEXTBYTES, so this is not a KEM")
        match = re.search(r"\b(\w*)crypto_kem_keypair\b", api)
        return match[1] if match and f"{match[1]}CRYPTO_PUBLICKEYBYTES" in api else ""

    def _declarations(self) -> tuple[str, ...]:
        """The header that declares the three functions, if `api.h` does not."""
        for header in ("api.h", "kem.h"):
            if re.search(
                r"int\s+\w*crypto_kem_keypair", self._code.get(self._api.with_name(header), "")
            ):
                return (header,)
        return ("crypto_kem.h",)

    def _has_header(self, name: str) -> bool:
        return any((folder / name).exists() for folder in (*self._header_dirs, *self._other_dirs))

    def _sources(self) -> list[Path]:
        """All but test programs, and files that others include."""
        included = {Path(name).name for name in self._includes}
        return [
            path
            for path, text in self._code.items()
            if path.suffix in COMPILED_SUFFIXES
            and path.name not in included
            and (not defines_function(text, "main") or defines_function(text, r"\w*crypto_kem_dec"))
        ]

    def _add_pqclean_common(self) -> None:
        """From the nearest `common` folder above, add the files whose headers are included."""
        folders = (parent / "common" for parent in self.folder.parents[:3])
        common = next((folder for folder in folders if any(folder.glob("*.h"))), None)
        if common is None:
            return
        local = {path.name for path in self._code}
        self._header_dirs.append(common)
        while wanted := [
            path
            for name in sorted(included_names(self._code.values()) - local)
            for path in (common / name, (common / name).with_suffix(".c"))
            if path.is_file() and path not in self._code and path.name != "randombytes.c"
        ]:
            self._code |= {path: read_code(path) for path in wanted}
        four_way = common / "keccak4x" / "KeccakP-1600-times4-SIMD256.c"
        if four_way.exists() and any("KeccakP1600times4" in text for text in self._code.values()):
            self._code[four_way] = read_code(four_way)


def _code_files(folder: Path) -> list[Path]:
    files: list[Path] = []
    seen = 0
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        seen += len(names) + len(folders)
        if seen > MAX_FILES:
            raise UsageError(f"{folder} holds over {MAX_FILES} files; name one KEM's folder")
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        files += [
            path for path in paths if path.suffix in (*COMPILED_SUFFIXES, *_INCLUDED_SUFFIXES)
        ]
    return files


def _with_weak_generator(path: Path) -> str:
    """Compiles the file, which may hold other needed code, but lets our `randombytes` win."""
    return f'#pragma weak randombytes\n#pragma weak PQCLEAN_randombytes\n#include "{path}"\n'
