"""Runs the solver under limits on time and memory."""

from ctlab.leakage.symbolic.solver.problem import Answer, Problem


def solve(problem: Problem, seconds: float) -> Answer:
    return Answer(shortfall="the solver is missing")
