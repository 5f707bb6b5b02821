"""Runs jobs, and turns whatever happens to each into records."""

import contextlib
import importlib
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from datetime import UTC, datetime

from ctlab import __version__
from ctlab.harness.build import Build
from ctlab.harness.machine import describe_machine, usable_cores
from ctlab.harness.process import NotCheckedError, stopping_children
from ctlab.harness.records import Outcome, Record, not_checked
from ctlab.impls.errors import UsageError
from ctlab.lab.analyses import ANALYSES
from ctlab.lab.plan import Job


def run_jobs(
    jobs: Sequence[Job],
    on_start: Callable[[Job], None],
    on_finish: Callable[[Job, list[Record]], None],
    campaign: str | None = None,
) -> list[Record]:
    """Run untimed jobs in parallel, and then each timed job alone. Records keep the jobs' order."""
    results: dict[int, list[Record]] = {}

    def work(index: int) -> int:
        on_start(jobs[index])
        results[index] = [replace(record, campaign=campaign) for record in run_job(jobs[index])]
        return index

    for timed, workers in ((False, len(usable_cores())), (True, 1)):
        due = [i for i, job in enumerate(jobs) if ANALYSES[job.analysis].timed == timed]
        with ThreadPoolExecutor(workers) as pool:
            try:
                for future in as_completed([pool.submit(work, index) for index in due]):
                    on_finish(jobs[future.result()], results[future.result()])
            except BaseException:
                with stopping_children():
                    pool.shutdown(cancel_futures=True)
                raise
    return [record for index in sorted(results) for record in results[index]]


def run_job(job: Job) -> list[Record]:
    """Only a user's mistake is raised. Anything else that goes wrong is `not-checked`."""
    started = time.monotonic()
    try:
        outcomes = _analyse(job)
    except UsageError:
        raise
    except NotCheckedError as error:
        outcomes = [not_checked(error)] * len(job.builds)
    except Exception as error:
        outcomes = [not_checked(f"the analysis failed with {error!r}")] * len(job.builds)
    seconds = round(time.monotonic() - started, 2)
    return [_record(job, *pair, seconds) for pair in zip(job.builds, outcomes, strict=True)]


def _analyse(job: Job) -> list[Outcome]:
    analysis = ANALYSES[job.analysis]
    analyse = importlib.import_module(analysis.module).analyse
    if analysis.compares:
        return list(analyse(job.builds, job.op, job.settings))
    return [analyse(job.builds[0], job.op, job.settings)]


def _record(job: Job, build: Build, outcome: Outcome, seconds: float) -> Record:
    tools, source_digest = {"ctlab": __version__}, ""
    with contextlib.suppress(NotCheckedError):
        tools["cc"] = build.toolchain.version
        if outcome.verdict != "not-checked":
            source_digest = build.source_digest
    return Record(
        **vars(replace(outcome, tools=tools | outcome.tools)),
        analysis=job.analysis,
        subject=build.subject.name,
        op=job.op,
        backend=build.toolchain.backend,
        cc=build.toolchain.cc,
        opt=build.toolchain.opt,
        use=dict(build.use),
        id=job.record_id(build),
        expect=job.expectation(build),
        seed=job.settings.seed,
        source_digest=source_digest,
        machine=describe_machine(),
        command=job.command(build),
        finished=datetime.now(UTC).isoformat(timespec="seconds"),
        seconds=seconds,
    )
