"""Snapshots and replays of a program on the emulated Cortex-M."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import unicorn

from ctlab.harness.process import NotCheckedError
from ctlab.harness.targets.cortex_m import EmulatedDevice
from ctlab.harness.targets.device import Case, Signature
from ctlab.harness.targets.thumb_image import ThumbImage
from ctlab.leakage.symbolic.lifter import Lifter
from ctlab.leakage.symbolic.machine import Place
from ctlab.leakage.symbolic.snapshot import PAGE_BYTES, THUMB, Region, Snapshot, whole_pages
from ctlab.leakage.symbolic.target import Observations
from ctlab.leakage.symbolic.thumb_probes import SKIPPED, guards_of, probe_of

_ENDINGS = ("abort", "exit", "_exit", "__assert_func")
_MOST_HITS = 50_000
_CHUNK_BYTES = 16 * PAGE_BYTES


class ThumbTarget:
    """Each snapshot and each replay starts from a device of its own."""

    def __init__(self, image: ThumbImage, signature: Signature, timeout: float, folder: Path):
        self._image = image
        self._signature = signature
        self._timeout = timeout
        self._folder = folder

    def snapshot(self, after: Case | None = None) -> Snapshot:
        path, symbols = self._folder / ("used" if after else "fresh"), self._image.symbols
        with self._start() as device:
            if after:
                device.call(self._signature, after)
            regions = self._write_memory(device, path)
            entry = device.entry(self._signature)
        return Snapshot(
            architecture=THUMB,
            signature=self._signature,
            file=path,
            regions=regions,
            registers={},
            entry=entry,
            declassify=symbols["ctlab_declassify"],
            free=None,  # newlib's does not read what a block held
            endings=tuple(symbols[name] for name in _ENDINGS if name in symbols),
            tape=range(symbols["ctlab_tape"], symbols["ctlab_tape"] + PAGE_BYTES),
        )

    def observe(self, case: Case, places: Sequence[Place], lifter: Lifter) -> Observations | None:
        with self._start() as device, contextlib.ExitStack() as hooks:
            most_hits = max(100, _MOST_HITS // max(1, len(places)))
            watches = {place: _Watch(device.core, place, lifter, most_hits) for place in places}
            for watch in watches.values():
                hooks.callback(watch.remove)
            try:
                device.call(self._signature, case)
            except NotCheckedError:
                return None
        return {place: watch.seen for place, watch in watches.items()}

    def differ(self, first: list[bytes], second: list[bytes]) -> bool:
        """A mere difference in how often it ran is the doing of another branch."""
        return any(a != b for a, b in zip(first, second, strict=False))

    def _start(self) -> contextlib.closing[EmulatedDevice]:
        return contextlib.closing(EmulatedDevice(self._image, self._timeout))

    def _write_memory(self, device: EmulatedDevice, path: Path) -> tuple[Region, ...]:
        """Zeros stay holes in the file."""
        regions, offset = [], 0
        with path.open("wb") as file:
            for segment in self._image.segments:
                start = segment.start - segment.start % PAGE_BYTES
                size = whole_pages(segment.start + segment.size - start)
                regions.append(Region(start, size, offset, segment.writable))
                for done in range(0, size, _CHUNK_BYTES):
                    chunk = device.core.mem_read(start + done, min(_CHUNK_BYTES, size - done))
                    if chunk != bytes(len(chunk)):
                        file.seek(offset + done)
                        file.write(chunk)
                offset += size
            file.truncate(offset)
        return tuple(regions)


class _Watch:
    """Records the executions of one place.

    Unicorn calls no hook for an instruction that an IT block skips. So the IT instruction records a
    skip, which the instruction replaces if it runs. Memory hooks would corrupt such a block."""

    def __init__(self, core: Any, place: Place, lifter: Lifter, most_hits: int) -> None:
        self.seen: list[bytes] = []
        self._core = core
        self._most_hits = most_hits
        self._hooks: list[int] = []
        self._active = not (place.in_library and place.caller)
        self._pending = False
        instruction = lifter.decode(place.address)
        if not instruction or not (probe := probe_of(instruction, place.kind)):
            return
        self._probe = probe
        if not self._active and (call := lifter.decode(place.caller)):
            # A routine that is shared counts only while it serves this caller.
            self._on(call.address, lambda: self._activate(True))
            if call.mnemonic in ("bl", "blx"):
                self._on(call.address + call.size, lambda: self._activate(False))
        for guard in guards_of(instruction.address, lifter):
            self._on(guard, self._skip)
        self._on(instruction.address, self._execute)

    def remove(self) -> None:
        while self._hooks:
            self._core.hook_del(self._hooks.pop())

    def _on(self, address: int, action: Callable[[], None]) -> None:
        self._hooks.append(
            self._core.hook_add(unicorn.UC_HOOK_CODE, lambda *_: action(), None, address, address)
        )

    def _activate(self, active: bool) -> None:
        self._active = active

    def _skip(self) -> None:
        self._pending = self._record(lambda _: SKIPPED)

    def _execute(self) -> None:
        if self._pending:
            self.seen.pop()
        self._pending = False
        self._record(self._probe)

    def _record(self, probe: Callable[[Any], bytes]) -> bool:
        if len(self.seen) >= self._most_hits:
            self.remove()
        elif self._active:
            self.seen.append(probe(self._core))
            return True
        return False
