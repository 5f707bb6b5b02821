"""ctlab as a real process, and what it leaves behind."""

import contextlib
import subprocess
import sys
import time
from pathlib import Path

CTLAB = [sys.executable, "-m", "ctlab.lab"]
SUBJECT = """#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include "step.h"
void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {{
    {body}
    out[0] = STEP;
}}
"""


def write_campaign(folder, bodies, extra=""):
    """A known-answer job for each body, in order."""
    (folder / "step.h").write_text("#define STEP 1\n")
    zeros = "00" * 64
    (folder / "a.rsp").write_text(
        f"count = 0\nsecret = {zeros}\npub = {zeros}\nout = 01{zeros[2:]}\n"
    )
    for number, body in enumerate(bodies):
        (folder / f"s{number}.c").write_text(SUBJECT.format(body=body))
    names = [f"s{number}.c" for number in range(len(bodies))]
    text = (
        f'[[entry]]\nsubjects = {names}\nanalyses = "kat"\nrsp = "a.rsp"\ntimeout = 60\n{extra}\n'
    )
    (folder / "c.toml").write_text(text)
    return folder / "c.toml"


def held_until(gate, started):
    """A body that writes its process's number to one file, and waits for another to exist."""
    return (
        f'FILE *f = fopen("{started}", "w"); fprintf(f, "%d", getpid()); fclose(f);'
        f'while (access("{gate}", F_OK)) usleep(9000);'
    )


def start(*words, **options):
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([*CTLAB, *map(str, words)], text=True, **pipes | options)


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def processes_with(mark):
    """Those whose environment has this text."""
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            found += [path.parent.name] * (mark.encode() in path.read_bytes())
    return found
