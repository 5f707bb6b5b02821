"""`ctlab build SUBJECT --out DIR`"""

import json
import sys
from argparse import Namespace
from random import Random

from ctlab.harness.build import Build
from ctlab.harness.files import make_folder, write_atomically
from ctlab.harness.firmware.image import build_firmware
from ctlab.harness.process import NotCheckedError
from ctlab.harness.records import SUCCESS
from ctlab.harness.rtl.simulation import Simulation
from ctlab.harness.rtl.subject import HardwareBuild
from ctlab.harness.rtl.verilog import design_files
from ctlab.harness.toolchain import THUMB_BACKEND
from ctlab.impls.errors import UsageError
from ctlab.lab.commands.shared import matrix_of
from ctlab.lab.plan import builds_of, operations_of


def main(arguments: Namespace) -> int:
    build, *others = builds_of(matrix_of(arguments))
    if others:
        raise UsageError("a library has one compiler, one set of flags and one back end")
    operations = operations_of(build, arguments.op)
    if (arguments.op or arguments.trigger is not None) and not build.toolchain.is_thumb:
        raise UsageError(f"--op and --trigger choose firmware, so need --backend {THUMB_BACKEND}")
    folder = make_folder(arguments.out)
    manifest = json.dumps(build.manifest(), indent=2) + "\n"
    files = _hardware_files(build) if isinstance(build, HardwareBuild) else _library_files(build)
    files["manifest.json"] = manifest.encode()
    if build.toolchain.is_thumb:
        files |= _firmware_files(build, operations, arguments)
    for name in files:
        if not isinstance(build, HardwareBuild) and (folder / name).resolve() in build.source_files:
            raise UsageError(
                f"{folder / name} is one of the subject's sources; choose another --out"
            )
    for name, content in files.items():
        write_atomically(folder / name, content)
    if arguments.json:
        print(manifest, end="")
    else:
        print(f"Built {build.label}:", *(folder / name for name in files), sep="\n  ")
    return SUCCESS


def _library_files(build: Build) -> dict[str, bytes]:
    header = build.subject.public_header(build.recipe)
    return {"libsubject.a": build.library.archive.read_bytes(), "api.h": header.encode()}


def _hardware_files(build: HardwareBuild) -> dict[str, bytes]:
    given = build.design.populations()["random"](Random(0))
    files = design_files(build, given, Simulation(build).run(given))
    return {name: text.encode() for name, text in files.items()}


def _firmware_files(build: Build, operations: list[str], arguments: Namespace) -> dict[str, bytes]:
    """What the user asked for by name must work. Other firmware may be left out, with a reason."""
    files: dict[str, bytes] = {}
    failures: dict[str, Exception] = {}
    for op in operations:
        try:
            firmware = build_firmware(build, op, arguments.trigger)
        except (NotCheckedError, UsageError) as error:
            failures[op] = error
        else:
            files[f"{op}.elf"] = firmware.elf.read_bytes()
            files[f"{op}.hex"] = firmware.hex.read_bytes()
    if failures and (arguments.op or (arguments.trigger is not None and not files)):
        raise next(iter(failures.values()))
    for op, failure in failures.items():
        print(f"No firmware for {op}: {failure}", file=sys.stderr)
    return files
