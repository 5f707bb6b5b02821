"""`ctlab run [CAMPAIGN]`"""

from argparse import Namespace
from pathlib import Path

from ctlab.harness.records import exit_status
from ctlab.harness.store import ResultStore
from ctlab.lab.campaign import load_campaign
from ctlab.lab.commands.report import publish
from ctlab.lab.commands.shared import execute, given_settings, show
from ctlab.lab.plan import plan


def main(arguments: Namespace) -> int:
    campaign = load_campaign(arguments.campaign, given_settings(arguments), arguments.full)
    jobs = plan(campaign.matrices)
    store = ResultStore(arguments.out or Path("out", Path(arguments.campaign).stem))
    records = execute(jobs, store, campaign.name)
    show(records, arguments, store)
    publish(store.load(), store.folder, arguments.json)
    return exit_status(records)
