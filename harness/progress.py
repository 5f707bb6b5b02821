"""How far a long job has got. Whoever runs the job may listen."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[str], None] | None] = ContextVar("progress", default=None)


def report_progress(what: str, done: int, total: int | None) -> None:
    if tell := listener.get():
        tell(f"{done:,} {what}" if total is None else f"{done:,} of {total:,} {what}")
