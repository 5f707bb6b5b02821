"""Results for continuous integration: SARIF for code scanning, and JUnit for test dashboards."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

from ctlab import __version__
from ctlab.harness.records import LEAK_OR_FAILURE, UNDECIDED, Finding, Gap, Record
from ctlab.reports.findings import Site, sites_of
from ctlab.reports.grid import wording
from ctlab.reports.hints import hint
from ctlab.reports.ledger import SharedGap, assumptions_of, gaps_of
from ctlab.reports.table import printable
from ctlab.reports.witness import conditions

_RULES = {
    "branch": "A jump depends on a secret",
    "address": "A memory address depends on a secret",
    "divide": "An operand of a division or a square root depends on a secret",
    "power": "The power drawn depends on a secret",
    "gap": "Something was not examined, or an alarm was not settled",
    "no-verdict": "A build could not be checked to the end",
    "failure": "A check failed",
}
_LEVELS = {"confirmed": "error", "found": "error", "unconfirmed": "warning"}


def sarif(records: Sequence[Record]) -> str:
    """SARIF 2.1.0. A build with no verdict is a result too, so that it cannot pass for clean."""
    sites = sites_of(records)
    placed = {id(record) for site in sites if site.is_open for record in site.records}
    results = [_site_result(site) for site in sites if site.finding.status != "refuted"]
    results += map(_gap_result, gaps_of(records))
    results += [_record_result(r) for r in records if r.status and id(r) not in placed]
    rules = [{"id": name, "shortDescription": {"text": text}} for name, text in _RULES.items()]
    run = {
        "tool": {"driver": {"name": "ctlab", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": all(record.is_finished for record in records)}],
        "results": results,
        "properties": {
            "assumptions": [
                vars(assumption) | {"results": group.whose}
                for group in assumptions_of(records)
                for assumption in group.assumptions
            ]
        },
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _site_result(site: Site) -> dict[str, Any]:
    finding = site.finding
    text = (
        f"{_RULES.get(finding.kind, finding.kind)} in {finding.function} ({site.ops};"
        f" {site.builds}).{_shown_by(finding)} {hint(finding)}"
    )
    result = {
        "ruleId": finding.kind,
        "level": _LEVELS.get(finding.status, "note"),
        "message": {"text": _without_links(text.strip())},
        "locations": [_location(finding.file or site.records[0].subject, finding.line)],
        "properties": {
            "status": finding.status,
            "instruction": finding.instruction,
            "witness": finding.witness,
        },
    }
    if finding.status == "accepted":
        result["suppressions"] = [{"kind": "external", "justification": finding.reason}]
    return result


def _shown_by(finding: Finding) -> str:
    """A sentence on what the witness needs besides two secrets, if anything."""
    needs = "; ".join(conditions(finding.witness or {}))
    return f" Witness: {needs}." if needs else ""


def _gap_result(shared: SharedGap) -> dict[str, Any]:
    gap = shared.gap
    where = f" in {gap.function}" if gap.function else ""
    text = f"Gap{where}, for {shared.builds}. {gap.detail} {gap.remedy}"
    return {
        "ruleId": "gap",
        "level": "warning" if any(record.status for record in shared.records) else "note",
        "message": {"text": _without_links(text.strip())},
        "locations": [_location(gap.file or shared.records[0].subject, gap.line)],
        "properties": {"kind": gap.kind, "remedy": gap.remedy},
    }


def _record_result(record: Record) -> dict[str, Any]:
    undecided = record.status == UNDECIDED
    text = (
        f"{record.analysis} of {record.op} ({record.build_label}): {wording(record)}."
        f" {record.scope}"
    )
    return {
        "ruleId": "no-verdict" if undecided else "failure",
        "level": "warning" if undecided else "error",
        "message": {"text": _without_links(text)},
        "locations": [_location(record.subject, None)],
    }


def _location(file: str, line: int | None) -> dict[str, Any]:
    uri = Path(file).as_uri() if Path(file).is_absolute() else quote(file, errors="replace")
    return {
        "physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line or 1}}
    }


def _without_links(text: str) -> str:
    """In a message, brackets would start a link and braces a placeholder."""
    return text.translate({ord("["): r"\[", ord("]"): r"\]", ord("{"): "{{", ord("}"): "}}"})


def junit(records: Sequence[Record]) -> str:
    """A test case for each record. No verdict is an error, not a skip, so it stops a release."""
    statuses = [record.status for record in records]
    totals = {
        "tests": str(len(records)),
        "failures": str(statuses.count(LEAK_OR_FAILURE)),
        "errors": str(statuses.count(UNDECIDED)),
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals, name="ctlab")
    for record in records:
        name = printable(f"{record.analysis} {record.op} ({record.build_label})")
        subject = printable(record.subject_label)
        case = ElementTree.SubElement(
            suite, "testcase", classname=subject, name=name, time=str(record.seconds)
        )
        tag = {LEAK_OR_FAILURE: "failure", UNDECIDED: "error"}.get(record.status, "system-out")
        attributes = (
            {"type": record.verdict, "message": printable(record.scope)} if record.status else {}
        )
        findings = (
            f"{f.place}: {f.kind} in {f.function} ({f.status}): {f.source}{_shown_by(f)}"
            for f in record.findings
            if f.function
        )
        details = "\n".join([record.scope, *findings, *map(_gap_line, record.gaps), record.command])
        ElementTree.SubElement(case, tag, attributes).text = printable(details)
    if assumed := [
        line
        for group in assumptions_of(records)
        for line in (f"Assumed for {group.whose}:", *(f"- {a.detail}" for a in group.assumptions))
    ]:
        ElementTree.SubElement(suite, "system-out").text = printable("\n".join(assumed))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=False) + "\n"


def _gap_line(gap: Gap) -> str:
    what = f"gap in {gap.function} ({gap.kind})" if gap.function else f"gap ({gap.kind})"
    return ": ".join(filter(None, (gap.place, what, f"{gap.detail} {gap.remedy}".strip())))
