"""The interface that both designs share."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib.wiring import Component, In, Out


class Streamed(Component):  # type: ignore[misc]
    """Takes `count` words, one in each cycle with `in_valid`. It is then `busy` for a time, gives
    `count` words, one in each cycle with `out_valid`, and is ready for more."""

    def __init__(self, count: int, width: int) -> None:
        ports = {"in_valid": In(1), "in_data": In(width), "busy": Out(1)}
        super().__init__(ports | {"out_valid": Out(1), "out_data": Out(width)})
        self.count = count
        self.width = width
        self.registers: list[Any] = []
        """Those that hold data, for the power model. Elaboration fills the list."""
        self.index = Signal(range(max(2, count)))
        """Of the word being taken or fetched. A fetched word is due in the next cycle."""
        self.taking = Signal()

    def stage(self, m: Any, name: str, value: Any, width: int) -> Any:
        """A register that holds what the value was a cycle ago."""
        register = Signal(width, name=name, reset_less=True)
        m.d.sync += register.eq(value)
        self.registers.append(register)
        return register

    def sequenced(self, finished: Any) -> Any:
        """A module with the three phases. `finished` marks the last busy cycle."""
        m, giving = Module(), Signal()
        m.d.comb += self.taking.eq(self.in_valid & ~self.busy & ~giving)
        m.d.sync += self.out_valid.eq(giving)
        with m.If(self.taking | giving):
            m.d.sync += self.index.eq(self.index + 1)
            with m.If(self.index == self.count - 1):
                m.d.sync += [self.index.eq(0), self.busy.eq(self.taking), giving.eq(0)]
        with m.If(self.busy & finished):
            m.d.sync += [self.busy.eq(0), giving.eq(1)]
        return m
