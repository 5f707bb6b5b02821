"""`ctlab list`"""

import json
from argparse import Namespace
from dataclasses import asdict

from ctlab.harness.records import SUCCESS
from ctlab.harness.toml_files import read_toml
from ctlab.impls.registry import BUILTINS
from ctlab.lab.analyses import ANALYSES
from ctlab.lab.campaign import BUILT_IN, SCHEMA
from ctlab.reports.terminal import print_table


def main(arguments: Namespace) -> int:
    methods = dict.fromkeys(method for each in BUILTINS.values() for method in each.methods)
    sections = {
        "subjects": [
            {"name": each.name, "backends": each.backends, "summary": each.summary}
            for each in BUILTINS.values()
        ],
        "methods": [asdict(method) for method in methods],
        "analyses": [{"name": name, "summary": each.summary} for name, each in ANALYSES.items()],
        "campaigns": [
            {"name": name, "summary": read_toml(path, SCHEMA).get("summary", str)}
            for name, path in BUILT_IN.items()
        ],
    }
    if arguments.json:
        print(json.dumps({"schema": 1, **sections}, indent=2))
        return SUCCESS
    for title, rows in sections.items():
        columns = sorted(rows[0], key=lambda column: column == "summary")
        cells = [[_text(row[column]) for column in columns] for row in rows]
        print_table(title.capitalize(), columns, cells)
    return SUCCESS


def _text(value: object) -> str:
    return " ".join(value) if isinstance(value, tuple) else str(value)
