"""`ctlab report DIR`"""

import sys
from argparse import Namespace
from pathlib import Path

from ctlab.harness.records import SUCCESS
from ctlab.harness.store import load_results, results_document
from ctlab.reports.page import write_report


def main(arguments: Namespace) -> int:
    location: Path = arguments.folder
    records = load_results(location)
    if arguments.json:
        sys.stdout.write(results_document(records))
    page = write_report(records, location if location.is_dir() else location.parent)
    print(f"Report: {page}", file=sys.stderr if arguments.json else sys.stdout)
    return SUCCESS
