"""Lifts machine code with angr's lifter, and disassembles it."""

import logging
import threading
from collections.abc import Callable

import capstone
import pyvex
from pyvex.errors import LiftingException
from pyvex.lifting.libvex import LibVEXLifter

from ctlab.leakage.symbolic.snapshot import THUMB, Architecture
from ctlab.leakage.symbolic.thumb_divisions import guard_divisions

_BLOCK_BYTES, _BLOCK_INSTRUCTIONS = 400, 48
_THUMB_LOOK_BACK = 18  # to see that no IT block is open, VEX reads this far before an instruction

# libVEX keeps its state in globals.
_lifting = threading.Lock()
logging.getLogger("pyvex").setLevel(logging.CRITICAL)


def disassembler(architecture: Architecture) -> capstone.Cs:
    if architecture == THUMB:
        return capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)
    return capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)


class Lifter:
    def __init__(self, architecture: Architecture, read: Callable[[int, int], bytes]) -> None:
        self.thumb = architecture == THUMB
        self._arch = pyvex.ARCH_ARM_LE if self.thumb else pyvex.ARCH_AMD64
        self.counter_offset: int = self._arch.ip_offset
        self._read = read
        self._brief = disassembler(architecture)
        self._detailed = disassembler(architecture)
        self._detailed.detail = True

    def register_offset(self, name: str) -> int:
        return int(self._arch.get_register_offset(name))

    def lift(self, address: int) -> pyvex.IRSB | None:
        """The block at an address, or None if no memory is there."""
        start = address - self.thumb
        if not (code := self._read(start, _BLOCK_BYTES)):
            return None
        before = b""
        if self.thumb:
            before = self._read(start - _THUMB_LOOK_BACK, _THUMB_LOOK_BACK).rjust(
                _THUMB_LOOK_BACK, b"\0"
            )
        # pyvex.lift would fall back on lifters that pass over some instructions.
        buffer = pyvex.ffi.from_buffer(pyvex.ffi.BVoidP, before + code + bytes(16))
        with _lifting:
            try:
                block: pyvex.IRSB = LibVEXLifter(self._arch, address).lift(
                    buffer,
                    bytes_offset=len(before) + self.thumb,
                    max_bytes=len(code),
                    max_inst=_BLOCK_INSTRUCTIONS,
                    opt_level=1,
                    traceflags=0,
                    allow_arch_optimizations=True,
                    strict_block_end=True,
                    cross_insn_opt=False,  # which would delete a load whose result is unused
                )
            except LiftingException:
                block = pyvex.IRSB.empty_block(self._arch, address, size=0, jumpkind="Ijk_NoDecode")
        if self.thumb and block.size:
            guard_divisions(block)
        return block

    def text(self, address: int) -> str:
        """The instruction at an address, or its bytes if it is unknown."""
        code = self._read(address & ~int(self.thumb), 15)
        for _, _, mnemonic, operands in self._brief.disasm_lite(
            code, address & ~int(self.thumb), 1
        ):
            return f"{mnemonic} {operands}".strip()
        return code[:6].hex(" ")

    def decode(self, address: int) -> capstone.CsInsn | None:
        start = address & ~int(self.thumb)
        return next(self._detailed.disasm(self._read(start, 15), start, 1), None)
