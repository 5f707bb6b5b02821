"""Brings the interpreter, the replays and the solver to bear on one operation."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from ctlab.harness.records import Finding, Status
from ctlab.harness.subjects.base import Operation
from ctlab.harness.targets.device import Case
from ctlab.leakage.acceptance import Acceptances
from ctlab.leakage.debug_info import DebugInfo
from ctlab.leakage.sites import locate, one_per_site
from ctlab.leakage.symbolic.explore import Exploration, Explorer
from ctlab.leakage.symbolic.machine import End, Machine, Place
from ctlab.leakage.symbolic.solver.child import solve
from ctlab.leakage.symbolic.solver.problem import Answer, Problem
from ctlab.leakage.symbolic.target import Target
from ctlab.leakage.symbolic.witness import Replayer, Witness

LONGEST_FOR_SOLVER = 15_000
"""Instructions on one path. angr takes some hundreds a second."""
SOLVER_SECONDS = 35.0
_REPLAY_SECONDS = 15.0


@dataclass(frozen=True)
class Evidence:
    exploration: Exploration
    answer: Answer | None
    """None if the solver was not needed, or the operation is too long for it."""
    findings: list[Finding]
    obstacle: str
    """Why the interpreter's work proves nothing, if so."""
    unexplored: list[str]
    warmed: bool
    seconds: float
    """Of processor time in the interpreter, lifting included."""

    @property
    def proved_by_solver(self) -> bool:
        answer = self.answer
        return bool(answer and answer.complete and not answer.fault and self.exploration.calls == 1)


class Investigation:
    def __init__(
        self, operation: Operation, target: Target, cases: Sequence[Case], seconds: float
    ) -> None:
        self._operation = operation
        self._target = target
        self._cases = cases
        self._seconds = seconds
        self._debug = DebugInfo(operation.build)
        self._acceptances = Acceptances(operation.build, operation.name)
        self._finding_at = cache(self._locate)

    def run(self, real_output: bytes) -> Evidence:
        """`real_output` is what the real binary gives for the first case."""
        evidence = self._attempt(real_output, warmed=False)
        stopped = evidence.exploration.stopped
        if stopped and stopped.end == End.NOT_MODELLED and stopped.place.in_library:
            # A library may ask the system for something when it is first used.
            return self._attempt(real_output, warmed=True)
        return evidence

    def _attempt(self, real_output: bytes, warmed: bool) -> Evidence:
        snapshot = self._target.snapshot(self._cases[0] if warmed else None)
        secret_bits, own_code = self._operation.secret_bits, self._debug.own_code
        with Machine(snapshot, own_code.contains) as machine:
            started, deadline = time.thread_time(), time.monotonic() + self._seconds
            explorer = Explorer(machine, secret_bits, self._is_accepted, deadline)
            found = explorer.explore(self._cases)
            seconds = time.thread_time() - started

            replayer = Replayer(self._target, machine.lifter, secret_bits)
            replayer.search(found.alarms, self._cases, time.monotonic() + _REPLAY_SECONDS)
            alarms, answer = set(found.alarms), None
            if self._needs_solver(found, replayer.witnesses):
                suspects = frozenset(alarms - replayer.witnesses.keys())
                settled = frozenset((*found.accepted, *replayer.witnesses))
                problem = Problem(snapshot, secret_bits, own_code, suspects, settled)
                answer = solve(problem, min(self._seconds, SOLVER_SECONDS))
                for place, each in answer.candidates.items():
                    alarms.add(place)
                    replayer.replay([place], Case(each.secret_a, each.pub), [each.secret_b])

            obstacle = self._obstacle(found, machine, real_output)
            unexplored = [f"{self._name(place)} ({why})" for place, why in found.unexplored.items()]
            evidence = Evidence(found, answer, [], obstacle, unexplored, warmed, seconds)
            refuted = (
                alarms - answer.candidates.keys() if answer and evidence.proved_by_solver else set()
            )
            findings = [
                self._judge(place, replayer.witnesses.get(place), place in refuted, machine)
                for place in sorted((*alarms, *found.accepted))
            ]
        return replace(evidence, findings=one_per_site(findings))

    def _needs_solver(self, found: Exploration, witnesses: dict[Place, Witness]) -> bool:
        if found.longest > LONGEST_FOR_SOLVER * found.calls or found.stopped:
            return False
        if not found.alarms:
            return not found.exhaustive
        confirmed = {self._finding_at(place).site for place in witnesses}
        return any(self._finding_at(place).site not in confirmed for place in found.alarms)

    def _obstacle(self, found: Exploration, machine: Machine, real_output: bytes) -> str:
        if stopped := found.stopped:
            instruction = machine.lifter.text(stopped.place.address)
            return (
                f"The interpreter stopped at `{instruction}`, {self._name(stopped.place)}:"
                f" {stopped.why}."
            )
        if found.first_output != real_output:
            return (
                "The interpreter and the real binary give different outputs, so its model cannot be"
                " trusted here."
            )
        return ""

    def _judge(
        self, place: Place, witness: Witness | None, refuted: bool, machine: Machine
    ) -> Finding:
        status: Status = "confirmed" if witness else "refuted" if refuted else "unconfirmed"
        finding = replace(
            self._finding_at(place),
            status=status,
            witness=witness.to_json() if witness else None,
            instruction=machine.lifter.text(place.address),
        )
        return self._acceptances.mark(finding)

    def _is_accepted(self, place: Place) -> bool:
        return bool(
            self._operation.build.subject.accepted
            and self._acceptances.covering(self._finding_at(place))
        )

    def _locate(self, place: Place) -> Finding:
        stack = self._debug.stack_at(place.caller or place.address)
        finding = locate(self._operation.build, place.kind, stack)
        if place.in_library and place.caller:
            callee = self._debug.callee_at(place.caller)
            # With no line of the subject's, the operation is itself the library's routine.
            return (
                replace(finding, detail=f"inside {callee}")
                if finding.file
                else replace(finding, function=callee)
            )
        return finding

    def _name(self, place: Place) -> str:
        finding = self._finding_at(place)
        return f"{finding.place or 'no source line'} in {finding.function}"
