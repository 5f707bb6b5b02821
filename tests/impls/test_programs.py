"""The C test programs, and what the object files may contain."""

import subprocess

import pytest
from impls.rollo_library import build, linked

from ctlab.harness.toolchain import Toolchain

backends = pytest.mark.parametrize("backend", ["avx2", "portable"])
profiles = pytest.mark.parametrize("profile", ["ct", "nonct"])


def run(name: str, toolchain: Toolchain, program: str) -> subprocess.CompletedProcess[str]:
    executable = linked(build(name, toolchain, program), toolchain, "-pthread")
    return subprocess.run([executable], capture_output=True, text=True, timeout=120, check=False)


def symbols(name: str, backend: str) -> set[tuple[str, str]]:
    """The kind, as nm's letter, and name of each symbol."""
    objects = [each.path for each in build(name, Toolchain(backend=backend)).objects]
    listing = subprocess.run(["nm", "-A", *objects], capture_output=True, text=True, check=True)
    return {(line.split()[-2], line.split()[-1]) for line in listing.stdout.splitlines()}


@backends
@profiles
def test_kernels_under_sanitizers(profile: str, backend: str) -> None:
    flags = "-O0 -Wall -Wextra -Werror -fsanitize=address,undefined -fno-sanitize-recover=all"
    result = run(f"rollo-i-128/{profile}", Toolchain(opt=flags, backend=backend), "kernels.c")
    assert (result.returncode, result.stderr) == (0, "")


@backends
def test_ct_wipes_its_stack_and_is_thread_safe(backend: str) -> None:
    result = run("rollo-i-128/ct", Toolchain(backend=backend), "hygiene.c")
    assert (result.returncode, result.stderr) == (0, "")


def test_the_stack_check_notices_a_build_that_does_not_wipe() -> None:
    result = run("rollo-i-128/nonct", Toolchain(), "hygiene.c")
    assert "memcmp(first, second" in result.stderr


@backends
def test_ct_needs_no_heap(backend: str) -> None:
    needed = {name for kind, name in symbols("rollo-i-128/ct", backend) if kind == "U"}
    outside = {name for name in needed if not name.startswith(("ctlab_", "_"))}
    assert outside <= {"randombytes", "memcpy", "memmove", "memset"}


@backends
@profiles
def test_symbols_are_prefixed_and_none_is_writable(profile: str, backend: str) -> None:
    found = symbols(f"rollo-i-128/{profile}", backend)
    assert {kind for kind, _ in found} <= set("TtRrUW")
    assert ("W", "ctlab_declassify") in found
    assert all(name.startswith(("ctlab_", "crypto_kem_")) for kind, name in found if kind in "TR")
