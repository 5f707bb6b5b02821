import os
import time
from contextlib import closing
from types import SimpleNamespace

from ctlab.lab import pool
from ctlab.lab.tasks import Task


def test_no_worker_inherits_a_half_done_import(tmp_path, monkeypatch):
    (tmp_path / "slow_analysis.py").write_text("import time\ntime.sleep(0.6)\n")
    monkeypatch.syspath_prepend(tmp_path)
    fork = os.fork
    monkeypatch.setattr(os, "fork", lambda: time.sleep(0.2) or fork())
    monkeypatch.setattr(pool, "perform", lambda task: __import__(task.job.module).__name__)
    settings = SimpleNamespace(job_seconds=20)
    jobs = [SimpleNamespace(module=name, settings=settings) for name in ("os", "slow_analysis")]
    with closing(pool.LocalPool(jobs, 1, lambda *_: None)) as workers:
        futures = [workers.submit(Task(job)) for job in jobs]
        workers.wait(futures[1:])
    assert [future.result() for future in futures] == ["os", "slow_analysis"]
