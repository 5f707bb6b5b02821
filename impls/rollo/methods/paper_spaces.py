"""The papers' algorithms on vector spaces: elimination, sampling and recovery."""

from ctlab.impls.rollo.methods.row import RolloMethod

METHODS: tuple[RolloMethod, ...] = ()
