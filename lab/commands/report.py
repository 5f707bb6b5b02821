"""`ctlab report DIR`"""

import sys
from argparse import Namespace
from pathlib import Path

from ctlab.harness.records import SUCCESS, Record
from ctlab.harness.store import load_results, results_document
from ctlab.reports.page import write_report


def main(arguments: Namespace) -> int:
    location: Path = arguments.folder
    records = load_results(location)
    if arguments.json:
        sys.stdout.write(results_document(records))
    publish(records, location if location.is_dir() else location.parent, arguments.json)
    return SUCCESS


def publish(records: list[Record], folder: Path, as_json: bool) -> None:
    """Write the report and say where it is, without disturbing a JSON document."""
    print(f"Report: {write_report(records, folder)}", file=sys.stderr if as_json else sys.stdout)
