"""From the addresses of a program to its source."""

import bisect
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from elftools.dwarf.ranges import BaseAddressEntry
from elftools.elf.elffile import ELFFile

from ctlab.harness.build import Build
from ctlab.harness.process import NotCheckedError, require_tool, run
from ctlab.harness.subjects.base import DRIVERS
from ctlab.leakage.sites import Frame, plain_function_name

_LOOK_AROUND = 96  # bytes


@dataclass(frozen=True)
class OwnCode:
    """Where the subject's code lies, as against the harness's, a library's or the compiler's."""

    spans: tuple[tuple[int, int], ...]
    """Starts and stops, in order."""

    def contains(self, address: int) -> bool:
        index = bisect.bisect_left(self.spans, (address + 1, 0)) - 1
        return index >= 0 and address < self.spans[index][1]


class DebugInfo:
    def __init__(self, build: Build, program: Path | None = None) -> None:
        """`program` is another link of the same objects, such as firmware."""
        self._build = build
        self._program = program or build.program
        self._stacks: dict[int, list[Frame]] = {}
        objects = (*build.library.objects, *build.adapter.objects)
        sources = {path for each in objects for path in each.inputs if DRIVERS not in path.parents}
        with self._program.open("rb") as file:
            self.own_code = OwnCode(tuple(sorted(_spans_of(ELFFile(file), sources))))

    def stack_at(self, address: int) -> list[Frame]:
        """The inlined frames at an address, from the inside out. A jump that the compiler made up
        has no line, and takes that of the nearest instruction before it in the same function."""
        if address not in self._stacks:
            start = address & ~int(self._build.toolchain.is_thumb)
            nearby = [
                start,
                *range(start - 1, start - _LOOK_AROUND, -1),
                *range(start, start + _LOOK_AROUND),
            ]
            first, *others = self._look_up(nearby)
            lined = (
                s for s in (first, *others) if s[0].line and s[-1].function == first[-1].function
            )
            self._stacks[address] = next(lined, first)
        return self._stacks[address]

    def callee_at(self, address: int) -> str:
        """The name of the function that this instruction calls or jumps to."""
        start = address & ~int(self._build.toolchain.is_thumb)
        span = (f"--start-address={start}", f"--stop-address={start + 8}")
        listing = self._run("objdump", "-d", *span, str(self._program))
        match = re.search(rf"^ *{start:x}:.*<([^>@+]+)", listing, re.MULTILINE)
        return match[1] if match else "a library routine"

    def _look_up(self, addresses: list[int]) -> list[list[Frame]]:
        options = ("--addresses", "--functions", "--inlines", "-e", str(self._program))
        listing = self._run("addr2line", *options, *map(hex, addresses))
        entries = [
            entry.splitlines() for entry in re.split(r"^0x\w+\n", listing, flags=re.MULTILINE)[1:]
        ]
        return [list(map(_frame, lines[::2], lines[1::2])) for lines in entries]

    def _run(self, tool: str, *arguments: str) -> str:
        result = run([require_tool(self._build.toolchain.binutil(tool)), *arguments], timeout=60)
        if result.returncode:
            raise NotCheckedError(f"{tool} failed: {result.stderr.strip()}")
        return result.stdout


def _frame(function: str, location: str) -> Frame:
    match = re.fullmatch(r"(.*):(\d+|\?)( \(discriminator \d+\))?", location)
    file = Path(match[1]).resolve() if match and match[1] not in ("", "??") else None
    line = int(match[2]) if match and match[2].isdigit() else 0
    return Frame(None if function == "??" else plain_function_name(function), file, line or None)


def _spans_of(elf: ELFFile, sources: set[Path]) -> Iterator[tuple[int, int]]:
    """The code compiled from these files, or made by link-time optimisation."""
    dwarf = elf.get_dwarf_info()
    for unit in dwarf.iter_CUs():
        attributes: dict[str, Any] = {k: v.value for k, v in unit.get_top_DIE().attributes.items()}
        name, folder = (
            attributes.get(f"DW_AT_{k}", b"").decode(errors="surrogateescape")
            for k in ("name", "comp_dir")
        )
        if name != "<artificial>" and Path(folder, name).resolve() not in sources:
            continue
        base = attributes.get("DW_AT_low_pc", 0)
        if "DW_AT_ranges" in attributes:
            lists: Any = dwarf.range_lists()
            for entry in lists.get_range_list_at_offset(attributes["DW_AT_ranges"], unit):
                if isinstance(entry, BaseAddressEntry):
                    base = entry.base_address
                else:
                    origin = 0 if entry.is_absolute else base
                    yield origin + entry.begin_offset, origin + entry.end_offset
        elif "DW_AT_high_pc" in attributes:
            absolute = unit.get_top_DIE().attributes["DW_AT_high_pc"].form == "DW_FORM_addr"
            yield base, attributes["DW_AT_high_pc"] + (0 if absolute else base)
