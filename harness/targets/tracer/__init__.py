"""Counts and records the clock cycles of an emulated Cortex-M, with a hook written in C."""

import ctypes
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import unicorn
from numpy.typing import NDArray
from unicorn.unicorn_py3.unicorn import uclib

from ctlab.harness.compiler import compile_library, link
from ctlab.harness.process import NotCheckedError
from ctlab.harness.targets.thumb_image import ThumbImage
from ctlab.harness.targets.tracer.decode import Instruction, decode, instruction_bytes
from ctlab.harness.toolchain import Toolchain
from ctlab.impls.model import Recipe

_Decoder = ctypes.CFUNCTYPE(None, ctypes.c_uint32)


def _fields(kind: type, names: str) -> list[tuple[str, type]]:
    return [(name, kind) for name in names.split()]


class _State(ctypes.Structure):
    _fields_ = (
        *_fields(ctypes.c_void_p, "engine read_register stop_engine decode code"),
        *_fields(ctypes.c_uint64, "code_start code_size"),
        *_fields(ctypes.c_void_p, "record addresses"),
        *_fields(ctypes.c_uint64, "capacity until harness_end stack_register patience"),
        *_fields(ctypes.c_uint64, "tracing lost cycles instructions stack_bytes"),
        *_fields(ctypes.c_uint64, "pending pending_address pending_cycles it_left entry_stack"),
    )


@dataclass(frozen=True)
class Activity:
    """What the processor did. The arrays have an entry for each recorded cycle."""

    cycles: int
    instructions: int
    """With those that an IT block skipped."""
    stack_bytes: int
    shapes: NDArray[np.uint8]
    """`Kind` × `STEPS`, plus the step within the instruction."""
    weights: NDArray[np.uint8]
    addresses: NDArray[np.uint32]


class Tracer:
    """Attach it while the engine is stopped; start and stop at any time."""

    def __init__(self, core: Any, image: ThumbImage) -> None:
        code = [segment for segment in image.segments if not segment.writable]
        start = min(segment.start for segment in code)
        size = max(segment.start + segment.size for segment in code) - start
        table = (Instruction * (size // 2 + 1))()

        def decode_at(address: int) -> None:
            length = instruction_bytes(core.mem_read(address, 2))
            table[(address - start) // 2] = decode(bytes(core.mem_read(address, length)))

        self._core = core
        self._decoder = _Decoder(decode_at)
        self._hook = ctypes.c_size_t()
        functions = map(_pointer, (uclib.uc_reg_read, uclib.uc_emu_stop, self._decoder))
        self._state = _State(core._uch, *functions, ctypes.addressof(table), start, size)
        self._state.stack_register = unicorn.arm_const.UC_ARM_REG_SP
        self._record = np.empty((0, 2), np.uint8)
        self._addresses = np.empty(0, np.uint32)

    @property
    def attached(self) -> bool:
        return bool(self._hook.value)

    def attach(self) -> None:
        if self.attached:
            return
        everywhere = ctypes.c_uint64(1), ctypes.c_uint64(0)
        hook, state = _pointer(_library().tracer_hook), ctypes.byref(self._state)
        if error := uclib.uc_hook_add(
            self._core._uch,
            ctypes.byref(self._hook),
            unicorn.UC_HOOK_CODE,
            hook,
            state,
            *everywhere,
        ):
            raise unicorn.UcError(error)
        self._forget_translations()

    def detach(self) -> None:
        if self.attached:
            uclib.uc_hook_del(self._core._uch, self._hook)
            self._hook.value = 0
            self._forget_translations()

    def start(
        self, record: int = 0, addresses: bool = False, until: int = 0, harness_end: int = 0
    ) -> None:
        """Record that many cycles, and count the rest, up to the address `until` if it comes.
        With `harness_end`, measure the stack of the code above that address."""
        state = self._state
        self._record = np.empty((record, 2), np.uint8)  # pages cost nothing until they are written
        self._addresses = np.empty(record if addresses else 0, np.uint32)
        state.record = self._record.ctypes.data
        state.addresses = self._addresses.ctypes.data if addresses else None
        state.capacity, state.until, state.harness_end = record, until & ~1, harness_end
        state.lost = state.cycles = state.instructions = state.stack_bytes = 0
        state.pending = state.it_left = state.entry_stack = 0
        state.tracing = 1

    def stop(self) -> None:
        _library().tracer_stop(ctypes.byref(self._state))

    def activity(self) -> Activity:
        """From the last start to the stop."""
        state = self._state
        if state.lost:
            raise NotCheckedError("the emulator cannot trace code that runs outside flash")
        shapes, weights = self._record[: state.cycles].T
        counts = state.cycles, state.instructions, state.stack_bytes
        return Activity(*counts, shapes, weights, self._addresses[: state.cycles])

    def _forget_translations(self) -> None:
        """Code is translated with the hooks of that moment."""
        start = self._state.code_start
        self._core.ctl_remove_cache(start, start + self._state.code_size)


def _pointer(function: Any) -> ctypes.c_void_p:
    return ctypes.cast(function, ctypes.c_void_p)


@cache
def _library() -> ctypes.CDLL:
    toolchain = Toolchain(opt="-O2 -fPIC -mpopcnt")
    objects = compile_library(Recipe((Path(__file__).with_name("hook.c"),)), toolchain).objects
    return ctypes.CDLL(str(link("tracer", [each.path for each in objects], ["-shared"], toolchain)))
