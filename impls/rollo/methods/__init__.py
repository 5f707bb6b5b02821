"""Every method that can fill a slot of ROLLO."""

from ctlab.impls.rollo.methods import paper_arithmetic, paper_spaces, submission, tuned
from ctlab.impls.rollo.methods.row import SLOTS

METHODS = tuple(
    sorted(
        (*tuned.METHODS, *submission.METHODS, *paper_arithmetic.METHODS, *paper_spaces.METHODS),
        key=lambda method: SLOTS.index(method.slot),
    )
)
