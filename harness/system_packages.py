"""The system tools that ctlab uses, and the Debian packages that hold them.

`make setup` runs this file before anything is installed, so it needs only the standard library.
"""

import importlib.util
import os
import shutil
import subprocess
import sys
from ctypes.util import find_library
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Tool:
    name: str
    """A program on the path, a shared library, or the absolute path of a file."""
    package: str
    needed_for: str

    @property
    def is_program(self) -> bool:
        return not self.name.startswith(("/", "lib"))

    @property
    def present(self) -> bool:
        if self.name.startswith("lib"):
            return bool(find_library(self.name.removeprefix("lib")))
        return bool(shutil.which(self.name)) if self.is_program else Path(self.name).exists()


TOOLS = (
    Tool("gcc", "build-essential", "every analysis (the default compiler)"),
    Tool("ar", "binutils", "every analysis"),
    Tool("clang-14", "clang-14", "the compilers campaign"),
    Tool("clang-19", "clang-19", "the compilers campaign"),
    Tool("arm-none-eabi-gcc", "gcc-arm-none-eabi", "the cortex-m4 back end"),
    Tool(
        "/usr/include/newlib/string.h",
        "libnewlib-arm-none-eabi",
        "Cortex-M code that uses the C library",
    ),
    Tool("valgrind", "valgrind", "taint, and instruction counts"),
    Tool("iverilog", "iverilog", "a second simulation of hardware designs"),
    Tool("yosys", "yosys", "cell counts of hardware designs"),
    Tool("libusb-1.0", "libusb-1.0-0", "finding a ChipWhisperer"),
    Tool("perf", "linux-perf", "profiles and hardware counters"),
    Tool(
        "/usr/include/openssl/evp.h",
        "libssl-dev",
        "KEM folders that use OpenSSL or SUPERCOP's hashes",
    ),
)


def missing_packages() -> list[str]:
    return [tool.package for tool in TOOLS if not tool.present]


def install_command(packages: list[str]) -> str:
    return "sudo apt-get install " + " ".join(packages)


def install(packages: list[str]) -> None:
    """Install with apt if that needs no password. Otherwise print the command, and carry on."""
    if not packages:
        return
    apt = _permitted_apt()
    if apt:
        print("Installing system packages with apt:", *packages, flush=True)
        subprocess.run([*apt, "update", "-qq"], check=False)
        # One unknown name would fail the lot, and releases differ in the compilers they carry.
        known = [name for name in packages if _succeeds("apt-get", "install", "--simulate", name)]
        command = [*apt, "install", "-y", "-qq", "--no-install-recommends", *known]
        if subprocess.run(command, check=False, stdout=subprocess.DEVNULL).returncode == 0:
            packages = [name for name in packages if name not in known]
    if packages:
        print("Some tools are missing, and what needs them will be reported as not checked.")
        print("To get them, run:", install_command(packages))


def _permitted_apt() -> list[str]:
    if not shutil.which("apt-get"):
        return []
    apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get"]
    if os.geteuid() == 0:
        return apt
    return ["sudo", "-n", *apt] if shutil.which("sudo") and _succeeds("sudo", "-n", "true") else []


def _succeeds(*command: str) -> bool:
    return subprocess.run(command, check=False, capture_output=True).returncode == 0


if __name__ == "__main__":
    # Arguments name further programs, each in the package of its name.
    further = [name for name in sys.argv[1:] if not shutil.which(name)]
    # Debian ships a Python that cannot make a virtual environment without a further package.
    venv = [] if importlib.util.find_spec("ensurepip") else ["python3-venv"]
    install([*missing_packages(), *further, *venv])
