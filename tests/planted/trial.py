"""One planted subject, put to `check` and to plain memcheck, and scored against its truth."""

import contextlib
import io
from dataclasses import dataclass

import ctlab

SCORES = ("right", "false clean", "false leak", "undecided")


@dataclass(frozen=True)
class Answer:
    verdict: str
    reason: str
    seconds: float

    def score(self, truth):
        if self.verdict not in ("clean", "leak"):
            return "undecided"
        return "right" if self.verdict == truth else f"false {self.verdict}"


def analyse(analysis, plant, path):
    with contextlib.redirect_stderr(io.StringIO()):  # its progress would garble ours
        return ctlab.analyse(analysis, path, cc=plant.cc, opt=plant.opt).iloc[0]


def check(plant, path):
    result = analyse("check", plant, path)
    reason = " ".join(gap["detail"] for gap in result["gaps"]) or result["scope"]
    return Answer(result["verdict"], reason, result["seconds"])


def memcheck(plant, path):
    """`taint`, less the checks of divisions that ctlab adds to it."""
    result = analyse("taint", plant, path)
    verdict = result["verdict"]
    if verdict == "leak" and all(each["kind"] == "divide" for each in result["findings"]):
        verdict = "clean"
    return Answer(verdict, result["scope"], result["seconds"])


CHECKERS = {"check": check, "memcheck": memcheck}
