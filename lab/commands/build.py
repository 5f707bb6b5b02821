"""`ctlab build SUBJECT --out DIR`"""

import json
from argparse import Namespace

from ctlab.harness.files import make_folder, write_atomically
from ctlab.harness.records import SUCCESS
from ctlab.impls.errors import UsageError
from ctlab.lab.commands.shared import matrix_of
from ctlab.lab.plan import builds_of, operations_of


def main(arguments: Namespace) -> int:
    build, *others = builds_of(matrix_of(arguments))
    if others:
        raise UsageError("a library has one compiler, one set of flags and one back end")
    operations_of(build, ())
    folder = make_folder(arguments.out)
    manifest = json.dumps(build.manifest(), indent=2) + "\n"
    files = {
        "libsubject.a": build.library.archive.read_bytes(),
        "api.h": build.subject.public_header(build.recipe).encode(),
        "manifest.json": manifest.encode(),
    }
    for name in files:
        if (folder / name).resolve() in build.source_files:
            raise UsageError(
                f"{folder / name} is one of the subject's sources; choose another --out"
            )
    for name, content in files.items():
        write_atomically(folder / name, content)
    if arguments.json:
        print(manifest, end="")
    else:
        print(f"Built {build.label}:", *(folder / name for name in files), sep="\n  ")
    return SUCCESS
