"""The abstract interpreter: one run of an operation, along one path."""

import ctypes
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

from ctlab.harness.process import NotCheckedError
from ctlab.harness.records import Kind
from ctlab.harness.targets.device import Case
from ctlab.leakage.symbolic.core import C, CSite, load_core
from ctlab.leakage.symbolic.emitter import Emitter
from ctlab.leakage.symbolic.lifter import Lifter
from ctlab.leakage.symbolic.snapshot import PAGE_BYTES, Snapshot, whole_pages
from ctlab.leakage.symbolic.translate import TRAP, Translator

_SLICE = 2_000_000  # instructions between looks at the clock
_KINDS: dict[int, Kind] = {
    C.BY_BRANCH: "branch",
    C.BY_JUMP: "branch",
    C.BY_ADDRESS: "address",
    C.BY_DIVISION: "divide",
}


@dataclass(frozen=True, order=True)
class Place:
    """An instruction, and what an observer sees of it."""

    address: int
    caller: int
    """The subject's last own instruction: this one, or the one that entered a library."""
    kind: Kind

    @property
    def in_library(self) -> bool:
        return self.address != self.caller


@dataclass(frozen=True)
class Sighting:
    """A place where a value that depends on the inputs became visible."""

    place: Place
    secret: bool
    two_way: bool
    """A conditional branch, which can be sent the other way. The rest applies only to those."""
    context: int
    taken: bool
    occurrences: tuple[int, ...]
    """The first and the last since the path's last flip, as numbers among its varying branches."""
    count: int


class End(Enum):
    RETURNED = auto()
    ABORTED = auto()
    FAULTED = auto()
    NOT_MODELLED = auto()
    TOO_LONG = auto()


@dataclass(frozen=True)
class Run:
    end: End
    why: str
    place: Place
    """Where it ended."""
    instructions: int
    sightings: list[Sighting]
    kept_state: bool
    """It stored to memory that outlasts the call."""


class Machine:
    """Use it as a context manager. Lifted code is kept from one run to the next."""

    def __init__(self, snapshot: Snapshot, is_own: Callable[[int], bool]) -> None:
        self.snapshot = snapshot
        self._core = load_core()
        self._machine = self._core.machine_new()
        self._progress = self._core.machine_progress(self._machine).contents
        self._registers = self._core.machine_registers(self._machine)
        self._image = snapshot.open()
        self.lifter = Lifter(snapshot.architecture, partial(snapshot.read, self._image))
        self._emitter = Emitter(self._set_constant)
        self._translator = Translator(self._emitter, self.lifter, self._registers, is_own)
        self._blocks: list[bytes] = []
        self._map_memory()

    def __enter__(self) -> "Machine":
        return self

    def __exit__(self, *_: object) -> None:
        self._core.machine_free(self._machine)

    def run(
        self,
        case: Case,
        secret_bits: bytes,
        deadline: float,
        flips: Sequence[int] = (),
        calls: int = 1,
        most_instructions: int = 1 << 62,
    ) -> Run:
        """Every input bit varies. `case` chooses the path, except at the branches in `flips`."""
        progress = self._progress
        self._core.machine_reset(self._machine)
        progress.flip_count = len(flips)
        progress.flips[: len(flips)] = flips
        for _ in range(calls):
            self._enter(case, secret_bits)
            end, why = self._continue(deadline, most_instructions)
            if end != End.RETURNED:
                break
        return Run(
            end,
            why,
            Place(progress.address, progress.caller, "branch"),
            progress.instructions,
            [_sighting(site) for site in progress.sites[: progress.site_count]],
            bool(progress.kept_state),
        )

    def output(self) -> tuple[bytes, bytes, bytes]:
        """The last run's `out`: its bits, which of them vary, and which are secret."""
        out = self.snapshot.buffers[0]
        planes = ctypes.create_string_buffer(3 * len(out))
        self._core.machine_read(self._machine, out.start, planes, len(out))
        bits, varying, secret = (planes.raw[n * len(out) :][: len(out)] for n in range(3))
        return bits, varying, secret

    def _map_memory(self) -> None:
        snapshot = self.snapshot
        base = ctypes.addressof(ctypes.c_char.from_buffer(self._image))
        maps = [(snapshot.tape.start, PAGE_BYTES, 0, C.WRITABLE)]
        maps += [
            (
                each.start,
                each.size,
                base + each.offset,
                each.writable * C.WRITABLE | (not each.allocators) * C.PERSISTENT,
            )
            for each in snapshot.regions
        ]
        maps += [(each.start, whole_pages(len(each)), 0, C.WRITABLE) for each in snapshot.buffers]
        maps.append((snapshot.stack.start, len(snapshot.stack), 0, C.WRITABLE | C.UNINITIALISED))
        if not all(self._core.machine_map(self._machine, *each) for each in maps):
            raise NotCheckedError("the program has too many memory regions")

    def _enter(self, case: Case, secret_bits: bytes) -> None:
        snapshot, architecture = self.snapshot, self.snapshot.architecture
        out, secret, pub = snapshot.buffers
        self._write(out.start, bytes(len(out)), varying=True)
        self._write(secret.start, case.secret, varying=True, secret=secret_bits)
        self._write(pub.start, case.pub, varying=True)
        self._write(snapshot.tape.start, bytes(8), varying=True, secret=b"\xff" * 8)
        ctypes.memset(self._registers, 0, 3 * C.REGISTER_BYTES)
        registers = snapshot.entry_registers
        for name, number in registers.items():
            content = number.to_bytes(architecture.word_bytes, "little")
            ctypes.memmove(
                self._registers + self.lifter.register_offset(name), content, len(content)
            )
        if architecture.link_register is None:
            return_address = snapshot.return_address.to_bytes(architecture.word_bytes, "little")
            self._write(registers[architecture.stack_pointer], return_address, varying=False)
        self._progress.address = snapshot.entry

    def _write(self, address: int, bits: bytes, varying: bool, secret: bytes = b"") -> None:
        planes = bits + (b"\xff" if varying else b"\0") * len(bits) + secret.ljust(len(bits), b"\0")
        self._core.machine_write(self._machine, address, planes, len(bits))

    def _continue(self, deadline: float, most_instructions: int) -> tuple[End, str]:
        progress = self._progress
        while True:
            if progress.site_count == C.MAX_SITES:
                return End.TOO_LONG, f"over {C.MAX_SITES:,} places depend on the inputs"
            if progress.instructions >= most_instructions:
                return (
                    End.TOO_LONG,
                    f"it was still running after {progress.instructions:,} instructions",
                )
            if time.monotonic() > deadline:
                return End.TOO_LONG, f"the time was up after {progress.instructions:,} instructions"
            progress.instruction_limit = min(progress.instructions + _SLICE, most_instructions)
            status = self._core.machine_run(self._machine)
            if status == C.FAULTED:
                return End.FAULTED, f"it faults at the address {progress.reason:#x}"
            if status == C.STOPPED:
                reason = self._translator.reasons[progress.reason]
                return (End.ABORTED if reason == TRAP else End.NOT_MODELLED), reason
            if status == C.NEEDS_BLOCK:
                if progress.address == self.snapshot.return_address:
                    return End.RETURNED, ""
                if progress.address in self.snapshot.endings:
                    return End.ABORTED, "it ends the program"
                if not self._add_block(progress.address):
                    return End.FAULTED, f"it jumps to {progress.address:#x}, where no code is"

    def _add_block(self, address: int) -> bool:
        if (block := self.lifter.lift(address)) is None:
            return False
        self._relabel_on_entry(address)
        self._translator.translate(block)
        self._blocks.append(self._emitter.take_block())
        if not self._core.machine_add_block(self._machine, address, self._blocks[-1]):
            raise NotCheckedError("the program has too many blocks of code")
        return True

    def _relabel_on_entry(self, function: int) -> None:
        if function not in (self.snapshot.declassify, self.snapshot.free):
            return
        architecture, e = self.snapshot.architecture, self._emitter
        offsets = map(self.lifter.register_offset, architecture.arguments[:2])
        pointer, size = (
            e.sized(C.GET, 8 * architecture.word_bytes, immediate=at) for at in offsets
        )
        if function == self.snapshot.declassify:
            e.emit(C.DECLASSIFY, pointer, size)
        else:
            # To catch a double free, glibc compares the start of a block with a random key. Those
            # bytes are dead, and match once in 2^64 times.
            e.emit(
                C.DECLASSIFY,
                pointer,
                e.emit(C.SELECT, pointer, e.constant(16), e.zero),
                flags=C.FIXING,
            )

    def _set_constant(self, slot: int, bits: int) -> None:
        self._core.machine_set_constant(self._machine, slot, bits.to_bytes(32, "little"))


def _sighting(site: CSite) -> Sighting:
    return Sighting(
        Place(site.address, site.caller, _KINDS[site.channel]),
        bool(site.secret),
        site.channel == C.BY_BRANCH,
        site.context,
        bool(site.taken),
        tuple(sorted({site.first, site.last})) if site.count else (),
        site.count,
    )
