"""The usual repair for each kind of finding."""

import re

from ctlab.harness.records import Finding

_CONDITION = re.compile(r"\b(if|while|for|switch|case|return .*(&&|\|\|))\b|\?|&&|\|\|")


def hint(finding: Finding) -> str:
    routine = finding.detail.removeprefix("inside ") if finding.detail.startswith("inside ") else ""
    if finding.status in ("accepted", "refuted") or finding.kind in ("timing", "power"):
        return ""
    if finding.kind == "divide" or re.search("div|mod", routine):
        return (
            "Division takes variable time. Multiply by a precomputed reciprocal and shift "
            "(Barrett), and do not rely on the compiler to do so."
        )
    if "cmp" in routine:
        return "Compare by ORing together the XORs of all bytes, and test the sum with a mask."
    if re.search("mem|str", routine):
        return "Give the routine a fixed length and address, and select the wanted bytes by mask."
    if finding.kind == "address":
        return "Read every entry and keep the wanted one under a mask, or compute it with no table."
    if finding.source and not _CONDITION.search(finding.source):
        return (
            "The compiler seems to have made this jump. Hide the mask behind a value barrier, "
            'such as __asm__("" : "+r"(mask)).'
        )
    return (
        "Compute both outcomes and select by mask, behind a value barrier; give loops a fixed "
        "count. If the value is public, declassify it."
    )
