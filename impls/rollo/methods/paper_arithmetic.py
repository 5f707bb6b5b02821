"""The papers' algorithms for the field and the ring."""

from ctlab.impls.rollo.methods.row import RolloMethod

METHODS: tuple[RolloMethod, ...] = ()
