"""Opens the power bench that the settings ask for."""

import contextlib

from ctlab.harness.build import Build
from ctlab.harness.firmware.image import build_firmware
from ctlab.harness.process import NotCheckedError
from ctlab.harness.settings import Settings
from ctlab.harness.targets.power import PowerBench
from ctlab.harness.toolchain import THUMB_BACKEND


def open_bench(
    build: Build, op: str, settings: Settings
) -> contextlib.AbstractContextManager[PowerBench]:
    """Each bench is imported only when it is wanted: one needs a library that may be missing."""
    if not build.toolchain.is_thumb:
        raise NotCheckedError(
            f"power is measured on the {THUMB_BACKEND} back end, not on {build.toolchain.backend}"
        )
    if settings.bench == "chipwhisperer":
        from ctlab.harness.targets.chipwhisperer import open_chipwhisperer

        return open_chipwhisperer(build, op, settings)
    from ctlab.harness.targets.emulated_bench import EmulatedBench

    firmware = build_firmware(build, op, settings.trigger)
    return contextlib.closing(EmulatedBench(firmware, settings, build.timeout))
