"""Snapshots and replays of a native program."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from capstone import CsInsn, x86

from ctlab.harness.targets.device import Case, Signature
from ctlab.harness.targets.native import NativeDevice
from ctlab.leakage.symbolic.lifter import Lifter
from ctlab.leakage.symbolic.machine import Place
from ctlab.leakage.symbolic.snapshot import PAGE_BYTES, X86_64, Region, Snapshot
from ctlab.leakage.symbolic.target import Observations

ENVIRONMENT = {
    # Libraries choose code by processor. These keep them to instructions that the lifter knows.
    "GLIBC_TUNABLES": (
        "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ,-AVX512CD,-RTM,-SSE4_2"
    ),
    "OPENSSL_ia32cap": "~0x0:0x128",
}

_MOST_HITS = 200_000
_NO_REGISTER = 255
_PROBE = struct.Struct("<QqI6B6x")
_HIT = struct.Struct("<2Q128s32s64s")
_SAVED_ORDER = [f"r{n}" for n in range(8, 16)] + [
    "rdi",
    "rsi",
    "rbp",
    "rbx",
    "rdx",
    "rax",
    "rcx",
    "rsp",
]


class X86Target:
    def __init__(self, device: NativeDevice, signature: Signature) -> None:
        self._device = device
        self._signature = signature

    def snapshot(self, after: Case | None = None) -> Snapshot:
        signature = self._signature
        case = after or Case(bytes(signature.secret_bytes), bytes(signature.pub_bytes))
        file = self._device.write_snapshot(signature, case, after is not None)
        index: dict[str, list[list[int]]] = {}
        for name, *numbers in map(str.split, file.with_suffix(".index").read_text().splitlines()):
            index.setdefault(name, []).append(list(map(int, numbers)))
        fs, entry, declassify, free, tape = (
            index[name][0][0] for name in ("fs", "entry", "declassify", "free", "tape")
        )
        return Snapshot(
            X86_64,
            signature,
            file.rename(file.with_name("used" if after else "fresh")),
            tuple(
                Region(start, size, at, bool(writable), bool(allocators))
                for start, size, at, writable, allocators in index["region"]
            ),
            {"fs_const": fs, "dflag": 1},
            entry,
            declassify,
            free,
            tuple(address for (address,) in index["ending"]),
            range(tape, tape + PAGE_BYTES),
        )

    def observe(self, case: Case, places: Sequence[Place], lifter: Lifter) -> Observations | None:
        decoded = {place.address: lifter.decode(place.address) for place in places}
        probes = [_Probe(each, lifter.register_offset) for each in decoded.values() if each]
        hits_each = _MOST_HITS // max(1, len(probes))
        raw = self._device.probe(
            self._signature, case, [probe.packed(hits_each) for probe in probes]
        )
        if raw is None:
            return None
        hits: dict[int, list[tuple[_Probe, _Hit]]] = {}
        for number, *fields in _HIT.iter_unpack(raw):
            hits.setdefault(probes[number].address, []).append((probes[number], _Hit(*fields)))
        return {
            place: [probe.seen(place.kind, hit) for probe, hit in hits.get(place.address, ())]
            for place in places
        }

    def differ(self, first: list[bytes], second: list[bytes]) -> bool:
        """A mere difference in how often it ran is the doing of another branch."""
        return any(a != b for a, b in zip(first, second, strict=False))


@dataclass(frozen=True)
class _Hit:
    next_address: int
    registers: bytes
    loaded: bytes
    vectors: bytes


@dataclass
class _Probe:
    """What `drivers/probe.h` must record of one instruction, and how to read its hits."""

    instruction: CsInsn
    register_offset: Callable[[str], int]
    addresses: list[tuple[slice | None, slice | None, int]] = field(default_factory=list)
    """Base, index and scale of each memory access."""
    divided: list[slice] = field(default_factory=list)
    vectors: list[int] = field(default_factory=list)
    vector_bytes: list[slice] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.address: int = self.instruction.address
        self._memory = next(
            (o for o in self.instruction.operands if o.type == x86.X86_OP_MEM), None
        )
        mnemonic, operands = self.instruction.mnemonic, self.instruction.operands
        self._divides = "div" in mnemonic
        for operand in operands:
            if operand.type == x86.X86_OP_MEM:
                memory = operand.mem
                self.addresses.append(
                    (self._general(memory.base), self._general(memory.index), memory.scale)
                )
                self._watch_vector(memory.index, 16)
        if not self.addresses or mnemonic in ("push", "pop", "call"):
            implied = {"xlatb": "rbx", "leave": "rbp"}.get(mnemonic, "rsp")
            self.addresses.append((self._slice(implied, 8), None, 0))
        if mnemonic in ("div", "idiv"):
            size = operands[0].size
            self.divided = [
                self._slice("rax", max(2, size)),
                self._slice("rdx", size if size > 1 else 0),
            ]
            if operands[0].type == x86.X86_OP_REG:
                self.divided.append(self._slice(self.instruction.reg_name(operands[0].reg), size))
        elif self._divides or "maskmov" in mnemonic:
            lowest = {"ss": 4, "sd": 8}.get(mnemonic[-2:]) if self._divides else None
            for operand in operands[-2:] if self._divides else operands[1:2]:
                if operand.type == x86.X86_OP_REG:
                    self._watch_vector(operand.reg, lowest or operand.size)

    def packed(self, hits: int) -> bytes:
        base = index = _NO_REGISTER
        scale = displacement = size = 0
        if self._divides and self._memory and not self._memory.mem.segment:
            memory, size = self._memory.mem, self._memory.size
            base, index = (
                _NO_REGISTER if at is None else at.start // 8 for at in self.addresses[0][:2]
            )
            scale, displacement = memory.scale, memory.disp
            if memory.base == x86.X86_REG_RIP:
                displacement += self.address + self.instruction.size
        vectors = [*self.vectors, _NO_REGISTER, _NO_REGISTER][:2]
        return _PROBE.pack(self.address, displacement, hits, base, index, scale, size, *vectors)

    def seen(self, kind: str, hit: _Hit) -> bytes:
        if kind == "branch":
            return hit.next_address.to_bytes(8, "little")
        vectors = b"".join(hit.vectors[part] for part in self.vector_bytes)
        if kind == "divide":
            return b"".join(hit.registers[part] for part in self.divided) + hit.loaded + vectors

        def number(part: slice | None) -> int:
            return int.from_bytes(hit.registers[part], "little") if part else 0

        sums = (
            (number(base) + scale * number(index)) % (1 << 64)
            for base, index, scale in self.addresses
        )
        return b"".join(each.to_bytes(8, "little") for each in sums) + (
            b"" if self._divides else vectors
        )

    def _general(self, register: int) -> slice | None:
        name = self.instruction.reg_name(register) if register else "rip"
        return None if name in ("rip", "riz") or "mm" in name else self._slice(name, 8)

    def _slice(self, name: str, size: int) -> slice:
        """Where a register lies among the saved ones."""
        offset = self.register_offset(name)
        whole = next(
            n
            for n, each in enumerate(_SAVED_ORDER)
            if self.register_offset(each) == offset // 8 * 8
        )
        return slice(8 * whole + offset % 8, 8 * whole + offset % 8 + size)

    def _watch_vector(self, register: int, size: int) -> None:
        if (
            register
            and "mm" in (name := self.instruction.reg_name(register))
            and len(self.vectors) < 2
        ):
            start = 32 * len(self.vectors)
            self.vectors.append(int(name[3:]))
            self.vector_bytes.append(slice(start, start + (32 if name[0] == "y" else size)))
