"""What this machine is, and what its processor can run."""

import os
import platform
from functools import cache
from pathlib import Path


@cache
def _cpuinfo() -> dict[str, str]:
    try:
        first_core = Path("/proc/cpuinfo").read_text().split("\n\n")[0]
    except OSError:
        return {}
    fields = (line.partition(":") for line in first_core.splitlines())
    return {name.strip(): value.strip() for name, _, value in fields}


def cpu_features() -> frozenset[str]:
    return frozenset(_cpuinfo().get("flags", "").split())


def usable_cores() -> list[int]:
    return sorted(os.sched_getaffinity(0))


def describe_machine() -> dict[str, str | int]:
    """The `machine` field of a record."""
    return {
        "cpu": _cpuinfo().get("model name", platform.machine()),
        "cpu_id": "/".join(_cpuinfo().get(key, "?") for key in ("cpu family", "model", "stepping")),
        "cores": os.cpu_count() or 1,
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
    }
