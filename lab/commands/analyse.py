"""`ctlab ANALYSIS SUBJECT...`"""

from argparse import Namespace

from ctlab.harness.records import exit_status
from ctlab.harness.store import ResultStore
from ctlab.lab.commands.shared import execute, matrix_of, show
from ctlab.lab.plan import plan


def main(arguments: Namespace) -> int:
    jobs = plan([matrix_of(arguments)])
    store = ResultStore(arguments.out) if arguments.out else None
    records = execute(jobs, store)
    show(records, arguments, store)
    return exit_status(records)
