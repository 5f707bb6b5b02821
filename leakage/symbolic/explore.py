"""Chooses the paths that the interpreter follows.

A path is a real input, plus the branches at which it goes the other way. Only a branch on a public,
declassified or accepted value is sent the other way: one on a secret is an alarm already.
"""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ctlab.harness.targets.device import Case
from ctlab.leakage.symbolic.core import C
from ctlab.leakage.symbolic.machine import End, Machine, Place, Run, Sighting

MOST_DEPARTURES = 3
"""Once both outcomes of every branch have been followed, paths go on to this many departures."""
MOST_PATHS = 256
_SPARE_INSTRUCTIONS = 15_000_000

Outcome = tuple[Place, int, bool]
"""A branch, its call stack, and which way it goes."""


@dataclass(frozen=True, order=True)
class _Path:
    departures: int
    flips: tuple[int, ...]
    case: Case = field(compare=False)
    aim: Outcome | None = field(compare=False, default=None)


@dataclass
class Exploration:
    alarms: dict[Place, Case] = field(default_factory=dict)
    """Each with an input of the path that raised it."""
    accepted: dict[Place, Case] = field(default_factory=dict)
    public: set[Place] = field(default_factory=set)
    """Branches and addresses that depend on public or declassified values."""
    unexplored: dict[Place, str] = field(default_factory=dict)
    """Branches with an outcome that no path followed to its end, and why."""
    stopped: Run | None = None
    """The run of a real input that did not return."""
    departures: int = MOST_DEPARTURES
    """From the first input, every path that the search proposed was followed, up to this many."""
    exhaustive: bool = True
    """No input can take a path, or use an address, that was not checked."""
    calls: int = 1
    paths: int = 0
    instructions: int = 0
    longest: int = 0
    first_output: bytes = b""


class Explorer:
    def __init__(
        self,
        machine: Machine,
        secret_bits: bytes,
        is_accepted: Callable[[Place], bool],
        deadline: float,
    ) -> None:
        self.found = Exploration()
        self._machine = machine
        self._secret_bits = secret_bits
        self._is_accepted = is_accepted
        self._deadline = deadline
        self._queue: list[_Path] = []
        self._seen: set[Outcome] = set()
        self._followed: set[Outcome] = set()
        self._failures: dict[Outcome, list[str]] = {}

    def explore(self, cases: Sequence[Case]) -> Exploration:
        found = self.found
        self._first_case = cases[0]
        first = self._follow(_Path(0, (), cases[0]))
        found.first_output = self._machine.output()[0]
        if first.kept_state and not found.stopped:
            # What one call leaves behind could steer the next.
            found.calls = 2
            self._queue.clear()
            self._follow(_Path(0, (), cases[0]))
        if found.public or found.alarms or found.accepted:
            for case in cases[1:]:
                if not found.stopped and found.instructions < 2 * _SPARE_INSTRUCTIONS:
                    self._follow(_Path(0, (), case))
        self._depart()
        return found

    def _depart(self) -> None:
        """First to each outcome that no path has taken, then to combinations while they are few."""
        found, postponed = self.found, []
        spare = 0 if found.alarms else _SPARE_INSTRUCTIONS
        while self._queue and not found.stopped and found.paths < MOST_PATHS:
            path = heapq.heappop(self._queue)
            assert path.aim is not None
            if path.aim not in self._followed and len(self._failures.get(path.aim, ())) < 3:
                self._follow(path)
            elif path.case is not self._first_case and path.aim in self._followed:
                found.exhaustive = False
            elif (
                path.departures <= MOST_DEPARTURES
                and spare > found.longest
                and found.paths < MOST_PATHS // 4
            ):
                spare -= self._follow(path).instructions
            else:
                postponed.append(path)
        if left := postponed + self._queue:
            found.exhaustive = False
            found.departures = min(MOST_DEPARTURES, *(path.departures - 1 for path in left))
        for place, context, taken in self._seen:
            for outcome in {(place, context, taken), (place, context, not taken)} - self._followed:
                reasons = self._failures.get(
                    outcome, [f"the bound of {MOST_PATHS} paths was reached"]
                )
                found.unexplored[place] = reasons[0]

    def _follow(self, path: _Path) -> Run:
        found = self.found
        # A departure may be impossible for any real input, and may then never end.
        limit = 4 * found.longest + 100_000 if path.flips else 1 << 62
        run = self._machine.run(
            path.case, self._secret_bits, self._deadline, path.flips, found.calls, limit
        )
        found.paths += 1
        found.instructions += run.instructions
        if not path.flips:
            found.longest = max(found.longest, run.instructions)
        finished = run.end == End.RETURNED or (run.end == End.ABORTED and bool(path.flips))
        if not (finished or path.flips):
            found.stopped = run
        elif run.end == End.NOT_MODELLED and path.aim:
            found.unexplored[path.aim[0]] = f"behind it is an instruction with no model: {run.why}"
        if not finished:
            found.exhaustive = False
            if path.aim:
                self._failures.setdefault(path.aim, []).append(run.why)
        for sighting in run.sightings:
            if self._note(sighting, path.case) and finished:
                self._branch_out(sighting, path)
        return run

    def _note(self, sighting: Sighting, case: Case) -> bool:
        """Returns whether the path may go the other way here."""
        found, place = self.found, sighting.place
        if not sighting.secret:
            if place.kind == "divide":
                return False
            found.public.add(place)
        elif self._is_accepted(place):
            found.accepted.setdefault(place, case)
        else:
            found.alarms.setdefault(place, case)
            return False
        # A library's branches on a length are consistent only as a whole.
        if sighting.two_way and not place.in_library:
            return True
        if place.kind != "divide":
            found.exhaustive = False
        if place.kind == "branch" and not place.in_library:
            found.unexplored[place] = "its target is computed, and only real inputs chose it"
        return False

    def _branch_out(self, sighting: Sighting, path: _Path) -> None:
        outcome = (sighting.place, sighting.context, sighting.taken)
        self._seen.add(outcome)
        self._followed.add(outcome)
        if sighting.count > len(sighting.occurrences) or path.departures == C.MAX_FLIPS:
            self.found.exhaustive = False
        for number in sighting.occurrences if path.departures < C.MAX_FLIPS else ():
            aim = (sighting.place, sighting.context, not sighting.taken)
            heapq.heappush(
                self._queue, _Path(path.departures + 1, (*path.flips, number), path.case, aim)
            )
