"""The error that every layer raises for a user's mistake."""

from collections.abc import Iterable
from difflib import get_close_matches


class UsageError(Exception):
    """Bad usage or input. The message names the cause, and the command exits with status 2."""


def unknown(what: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a name that is not among `known`, with the nearest match or the whole list."""
    choices = list(known)
    close = get_close_matches(name, choices, n=1)
    hint = f"did you mean {close[0]!r}?" if close else "choose from " + ", ".join(choices)
    return UsageError(f"unknown {what} {name!r}: {hint}")
