"""A build at the moment that an operation begins: all that an engine needs to run it."""

import mmap
from dataclasses import dataclass
from pathlib import Path

from ctlab.harness.targets.device import Signature

PAGE_BYTES = 4096


@dataclass(frozen=True)
class Architecture:
    """Registers go by VEX's names."""

    name: str
    word_bytes: int
    arguments: tuple[str, str, str]
    stack_pointer: str
    link_register: str | None
    """None if the return address is on the stack."""
    scratch_base: int
    """Where the stack and the buffers go: an address range that no program uses."""


X86_64 = Architecture("x86-64", 8, ("rdi", "rsi", "rdx"), "rsp", None, 0x2000_0000_0000)
THUMB = Architecture("thumb", 4, ("r0", "r1", "r2"), "sp", "lr", 0x6000_0000)

STACK_BYTES = 16 << 20
_SPACING = 64 << 20


@dataclass(frozen=True)
class Region:
    """Whole pages, whose content lies at `offset` in the snapshot's file."""

    start: int
    size: int
    offset: int
    writable: bool
    allocators: bool = False
    """The heap, or the C library's own data. What a call leaves there, it can find again only
    through a pointer that it keeps elsewhere."""


@dataclass(frozen=True)
class Snapshot:
    """Memory comes from the real program. The stack and the three buffers are made afresh, far
    apart, so that an overrun faults. On Thumb, addresses of code have their low bit set."""

    architecture: Architecture
    signature: Signature
    file: Path
    regions: tuple[Region, ...]
    registers: dict[str, int]
    entry: int
    declassify: int
    """The address of `ctlab_declassify`."""
    free: int | None
    """The address of the C library's `free`."""
    endings: tuple[int, ...]
    """The addresses of `abort` and the like."""
    tape: range
    """The harness's random source. Its first eight bytes are secret."""

    @property
    def stack(self) -> range:
        return range(self.architecture.scratch_base, self.architecture.scratch_base + STACK_BYTES)

    @property
    def buffers(self) -> tuple[range, range, range]:
        """`out`, `secret` and `pub`."""
        sizes = (self.signature.out_bytes, self.signature.secret_bytes, self.signature.pub_bytes)
        starts = (self.architecture.scratch_base + n * _SPACING for n in (1, 2, 3))
        out, secret, pub = (range(a, a + size) for a, size in zip(starts, sizes, strict=True))
        return out, secret, pub

    @property
    def return_address(self) -> int:
        """Reaching it ends the operation. Nothing is mapped there."""
        return self.architecture.scratch_base + 4 * _SPACING + (self.architecture == THUMB)

    @property
    def entry_registers(self) -> dict[str, int]:
        """On x86-64, the return address still has to be stored at the stack pointer."""
        arch = self.architecture
        pointers = dict(zip(arch.arguments, (each.start for each in self.buffers), strict=True))
        top = self.stack.stop - PAGE_BYTES
        if arch.link_register:
            frame = {arch.stack_pointer: top, arch.link_register: self.return_address}
        else:
            frame = {arch.stack_pointer: top - arch.word_bytes}
        return self.registers | pointers | frame

    def open(self) -> mmap.mmap:
        """The file, as a private copy."""
        with self.file.open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)

    def read(self, image: mmap.mmap, address: int, size: int) -> bytes:
        """Up to `size` bytes: fewer at the end of a region, and none outside."""
        for region in self.regions:
            if 0 <= (inside := address - region.start) < region.size:
                return image[
                    region.offset + inside : region.offset + min(inside + size, region.size)
                ]
        return b""


def whole_pages(size: int) -> int:
    return -(-size // PAGE_BYTES) * PAGE_BYTES
