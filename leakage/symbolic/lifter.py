"""Lifts machine code with angr's lifter, and disassembles it."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import capstone
import pyvex
from pyvex.errors import LiftingException
from pyvex.lifting.libvex import LibVEXLifter

from ctlab.leakage.symbolic import thumb_quirks, x86_quirks
from ctlab.leakage.symbolic.snapshot import THUMB, Architecture

_BLOCK_BYTES, _BLOCK_INSTRUCTIONS = 400, 48
_THUMB_LOOK_BACK = 18  # to see that no IT block is open, VEX reads this far before an instruction

# libVEX keeps its state in globals.
_lifting = threading.Lock()
logging.getLogger("pyvex").setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Block:
    """Instructions that run one after another."""

    code: pyvex.IRSB
    texts: dict[int, str]
    """By address. It has the first instruction even if the lifter does not know it."""
    end: int
    is_modelled_alone: bool = False
    """It is one instruction, of which we use nothing that the lifter says."""


def disassembler(architecture: Architecture) -> capstone.Cs:
    if architecture == THUMB:
        return capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)
    return capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)


class Lifter:
    def __init__(self, architecture: Architecture, read: Callable[[int, int], bytes]) -> None:
        self.architecture = architecture
        self.thumb = architecture == THUMB
        self._arch = pyvex.ARCH_ARM_LE if self.thumb else pyvex.ARCH_AMD64
        self.counter_offset: int = self._arch.ip_offset
        self._read = read
        self._brief = disassembler(architecture)
        self._detailed = disassembler(architecture)
        self._detailed.detail = True
        self.labels: set[int] = set()
        """Where a block must end, because other paths join it there."""
        self._lift_up_to = lru_cache(maxsize=64)(self._lift)

    def register_offset(self, name: str) -> int:
        return int(self._arch.get_register_offset(name))

    def text(self, address: int) -> str:
        """The instruction at an address, or its bytes if it is unknown."""
        start = address & ~int(self.thumb)
        code = self._read(start, 15)
        for _, _, mnemonic, operands in self._brief.disasm_lite(code, start, 1):
            return f"{mnemonic} {operands}".strip()
        return code[:6].hex(" ")

    def decode(self, address: int) -> capstone.CsInsn | None:
        start = address & ~int(self.thumb)
        return next(self._detailed.disasm(self._read(start, 15), start, 1), None)

    def lift(self, address: int) -> Block | None:
        """The block at an address, or None if no code is there."""
        block = self._lift_up_to(address, _BLOCK_INSTRUCTIONS)
        for count, at in enumerate(block.texts if block else ()):
            if count and at in self.labels and block and at < block.end:
                return self._lift_up_to(address, count)
        return block

    def _lift(self, address: int, most: int) -> Block | None:
        start = address - self.thumb
        if not (code := self._read(start, _BLOCK_BYTES)):
            return None
        listing = list(self._brief.disasm_lite(code, start, most))
        texts = {at + self.thumb: f"{name} {rest}".strip() for at, _, name, rest in listing}
        texts = texts or {address: self.text(address)}
        if self.thumb:
            lifted = self._lift_with_vex(address, thumb_quirks.show_preloads(code, listing), most)
            if lifted.size:
                thumb_quirks.guard_divisions(lifted)
            return Block(lifted, texts, address + lifted.size)
        # Within a block, VEX would carry what it believes of such an instruction to the next.
        odd = (n for n, text in enumerate(texts.values()) if x86_quirks.stands_alone(text))
        lifted = self._lift_with_vex(address, code, next(odd, most) or 1)
        if x86_quirks.is_modelled_alone(texts[address]):
            return Block(lifted, texts, address + listing[0][1], is_modelled_alone=True)
        return Block(lifted, texts, address + lifted.size)

    def _lift_with_vex(self, address: int, code: bytes, instructions: int) -> pyvex.IRSB:
        before = b""
        if self.thumb:
            before = self._read(address - 1 - _THUMB_LOOK_BACK, _THUMB_LOOK_BACK)
            before = before.rjust(_THUMB_LOOK_BACK, b"\0")
        # pyvex.lift would fall back on lifters that pass over some instructions.
        buffer = pyvex.ffi.from_buffer(pyvex.ffi.BVoidP, before + code + bytes(16))
        with _lifting:
            try:
                block: pyvex.IRSB = LibVEXLifter(self._arch, address).lift(
                    buffer,
                    bytes_offset=len(before) + self.thumb,
                    max_bytes=len(code),
                    max_inst=instructions,
                    opt_level=1,
                    traceflags=0,
                    allow_arch_optimizations=True,
                    strict_block_end=True,
                    cross_insn_opt=False,  # which would delete a load whose result is unused
                )
            except LiftingException:
                block = pyvex.IRSB.empty_block(self._arch, address, size=0, jumpkind="Ijk_NoDecode")
        return block
