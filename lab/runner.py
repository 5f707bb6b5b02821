"""Runs jobs, and turns whatever happens to each into records."""

import contextlib
import importlib
import shlex
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from ctlab import __version__
from ctlab.harness.build import Build
from ctlab.harness.files import digest_of, file_digest
from ctlab.harness.machine import describe_machine, usable_cores
from ctlab.harness.process import NotCheckedError, stopping_children
from ctlab.harness.progress import listener
from ctlab.harness.records import Outcome, Record, not_checked
from ctlab.harness.settings import Settings
from ctlab.impls.errors import UsageError
from ctlab.lab.analyses import ANALYSES
from ctlab.lab.plan import Job


def run_jobs(
    jobs: Sequence[Job],
    on_progress: Callable[[Job, str], None],
    on_finish: Callable[[Job, list[Record]], None],
    campaign: str | None = None,
) -> list[Record]:
    """Run untimed jobs in parallel, and then each timed job alone. Records keep the jobs' order."""
    results: dict[int, list[Record]] = {}

    def work(index: int) -> int:
        on_progress(jobs[index], "")
        listener.set(partial(on_progress, jobs[index]))
        results[index] = [replace(record, campaign=campaign) for record in run_job(jobs[index])]
        return index

    for alone, workers in ((False, len(usable_cores())), (True, 1)):
        due = [i for i, job in enumerate(jobs) if job.runs_alone == alone]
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
    return [record_of(job, *pair, started) for pair in zip(job.builds, outcomes, strict=True)]


def _analyse(job: Job) -> list[Outcome]:
    analysis = ANALYSES[job.analysis]
    analyse = importlib.import_module(analysis.module).analyse
    if analysis.compares:
        return list(analyse(job.builds, job.op, job.settings))
    return [analyse(job.builds[0], job.op, job.settings)]


def run_on_file(analysis: str, path: Path, settings: Settings) -> Record:
    """An analysis of measurements made elsewhere."""
    started = time.monotonic()
    reader = ANALYSES[analysis].from_file
    assert reader is not None
    outcome, flag = importlib.import_module(reader.module).analyse_file(path, settings), reader.flag
    return replace(
        _stamped(outcome, analysis, str(path), flag.lstrip("-"), settings, started),
        id=digest_of(analysis, path, *settings.question())[:16],
        source_digest=file_digest(path),
        command=shlex.join(["ctlab", analysis, f"{flag}={path}", *settings.as_flags()]),
    )


def record_of(job: Job, build: Build, outcome: Outcome, started: float) -> Record:
    record = _stamped(outcome, job.analysis, build.subject.name, job.op, job.settings, started)
    tools, source_digest = dict(record.tools), ""
    with contextlib.suppress(NotCheckedError):
        tools = {"cc": build.toolchain.version} | tools
        if outcome.verdict != "not-checked":
            source_digest = build.source_digest
    return replace(
        record,
        backend=build.toolchain.backend,
        cc=build.toolchain.cc,
        opt=build.toolchain.opt,
        use=dict(build.use),
        id=job.record_id(build),
        expect=job.expectation(build),
        tools=tools,
        source_digest=source_digest,
        command=job.command(build),
    )


def _stamped(
    outcome: Outcome, analysis: str, subject: str, op: str, settings: Settings, started: float
) -> Record:
    return Record(
        **vars(replace(outcome, tools={"ctlab": __version__} | outcome.tools)),
        analysis=analysis,
        subject=subject,
        op=op,
        seed=settings.seed,
        machine=describe_machine(),
        finished=datetime.now(UTC).isoformat(timespec="seconds"),
        seconds=round(time.monotonic() - started, 2),
    )
