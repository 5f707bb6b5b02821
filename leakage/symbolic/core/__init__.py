"""The interpreter's core, in C: compiled on first use, and declared for ctypes."""

import ctypes
import re
import struct
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from ctlab.harness.compiler import compile_library, link
from ctlab.harness.toolchain import Toolchain
from ctlab.impls.model import Recipe

_FOLDER = Path(__file__).parent


def _read_enumerations() -> dict[str, int]:
    header = re.sub(r"/\*.*?\*/", "", (_FOLDER / "machine.h").read_text(), flags=re.DOTALL)
    return {
        name: int(explicit or position)
        for body in re.findall(r"enum \w+ \{(.*?)\}", header, re.DOTALL)
        for position, (name, explicit) in enumerate(re.findall(r"(\w+)(?: = (\d+))?", body))
    }


C = SimpleNamespace(**_read_enumerations())
"""The constants of `machine.h`."""

STEP = struct.Struct("<4B7IQ")

_WORD = ctypes.c_uint64


def _words(names: str) -> list[tuple[str, type]]:
    return [(name, _WORD) for name in names.split()]


class CSite(ctypes.Structure):
    _fields_ = _words("address caller context channel secret taken count first last")


class CProgress(ctypes.Structure):
    _fields_ = (
        *_words("address caller instructions instruction_limit reason branches flip_count"),
        ("flips", _WORD * C.MAX_FLIPS),
        *_words("kept_state site_count"),
        ("sites", CSite * C.MAX_SITES),
    )


@cache
def load_core() -> ctypes.CDLL:
    toolchain = Toolchain(opt="-O2 -fPIC")
    objects = compile_library(Recipe(tuple(sorted(_FOLDER.glob("*.c")))), toolchain).objects
    core = ctypes.CDLL(
        str(link("machine", [o.path for o in objects], ["-shared", "-lm"], toolchain))
    )
    pointer, flag = ctypes.c_void_p, ctypes.c_bool
    for name, (result, *arguments) in {
        "new": (pointer,),
        "free": (None, pointer),
        "progress": (ctypes.POINTER(CProgress), pointer),
        "registers": (pointer, pointer),
        "map": (flag, pointer, _WORD, _WORD, pointer, ctypes.c_uint),
        "reset": (None, pointer),
        "write": (flag, pointer, _WORD, pointer, _WORD),
        "read": (flag, pointer, _WORD, pointer, _WORD),
        "set_constant": (None, pointer, ctypes.c_uint32, pointer),
        "add_block": (flag, pointer, _WORD, pointer),
        "run": (ctypes.c_int, pointer),
    }.items():
        function = getattr(core, f"machine_{name}")
        function.restype, function.argtypes = result, arguments
    return core
