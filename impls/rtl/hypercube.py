"""The NTT on d butterfly processors at the corners of a hypercube, each with N / d points.

A round works on one bit of a point's index. While that bit is part of the processor's number,
partners first trade half their memories, which makes it the top bit of the local address. They do
so on the way from memory to the butterfly, at no cost in cycles.
"""

from typing import Any

from amaranth import Array, Cat, Mux, Signal
from amaranth.lib.memory import Memory

from ctlab.impls.ntt.ring import Q, twiddles
from ctlab.impls.rtl.stream import Streamed

_BITS = 32
_BARRETT = 4**_BITS // Q


class HypercubeNtt(Streamed):
    """`latency` runs from a read to its write. Beyond the 6 cycles that it needs, results wait."""

    PIPELINE = 6

    def __init__(self, n: int, processors: int, latency: int) -> None:
        super().__init__(n, _BITS)
        self.latency = latency
        self.rounds = n.bit_length() - 1
        self.id_bits = processors.bit_length() - 1
        self.local_bits = self.rounds - self.id_bits
        self.exchanges = [*reversed(range(self.id_bits)), self.id_bits - 1] if self.id_bits else []
        """By round, the bit of the processor's number across which partners trade."""

    def elaborate(self, platform: object) -> Any:
        butterflies = 1 << (self.local_bits - 1)
        clock, round_ = Signal(range(butterflies + self.latency)), Signal(range(self.rounds + 1))
        distance, twiddle = Signal(self.local_bits, init=butterflies), Signal(self.rounds + 1)
        round_ends, is_last = clock == butterflies + self.latency - 1, round_ == self.rounds - 1
        m = self.sequenced(round_ends & is_last)
        with m.If(self.busy):
            m.d.sync += clock.eq(Mux(round_ends, 0, clock + 1))
            with m.If((clock < butterflies) & (((clock + 1) & (distance - 1)) == 0)):
                m.d.sync += twiddle.eq(twiddle + 1)
            with m.If(round_ends & is_last):
                m.d.sync += [round_.eq(0), distance.eq(butterflies), twiddle.eq(0)]
            with m.Elif(round_ends):
                m.d.sync += [
                    round_.eq(round_ + 1),
                    distance.eq(distance >> (round_ >= self.id_bits)),
                ]

        local, block = self.index[: self.local_bits], self.index[self.local_bits :]
        reads, read_odd = self._addresses(m, clock, distance, local)
        writes, write_odd = self._addresses(m, clock - self.latency, distance, local)
        was_odd, owner = Signal(), Signal(max(1, self.id_bits))
        m.d.sync += [was_odd.eq(read_odd), owner.eq(block.rotate_right(1))]

        banks = [self._banks(m, number, reads, writes) for number in range(1 << self.id_bits)]
        pairs = [_ordered([read.data for read, _ in own], was_odd) for own in banks]
        m.d.comb += self.out_data.eq(Array(low for low, _ in pairs)[owner])
        for number, own in enumerate(banks):
            operands = self._exchanged(m, number, pairs, round_)
            results = self._butterfly(m, f"p{number}", operands, self._twiddle(m, number, twiddle))
            for side, result in enumerate(_ordered(results, write_odd)):
                loading = self.taking & (block == number) & (write_odd == side)
                write = own[side][1]
                m.d.comb += write.en.eq(loading | (self.busy & (clock >= self.latency)))
                m.d.comb += write.data.eq(Mux(self.busy, result, self.in_data))
        return m

    def _addresses(self, m: Any, count: Any, distance: Any, idle: Any) -> tuple[list[Any], Any]:
        """The paper's Algorithm 9 puts a 0 into the count at the place of the distance. The two
        addresses differ in one bit, so banks by parity serve both at once. This gives the place in
        each bank, and whether the lower address is in the odd one."""
        low, odd = Signal(self.local_bits), Signal()
        m.d.comb += low.eq(Mux(self.busy, count + (count & -distance), idle))
        m.d.comb += odd.eq(low.xor())
        return _ordered([low[1:], (low | distance)[1:]], odd), odd

    def _banks(self, m: Any, number: int, reads: Any, writes: Any) -> list[tuple[Any, Any]]:
        ports = []
        for side in range(2):
            bank = Memory(shape=_BITS, depth=max(2, 1 << (self.local_bits - 1)), init=[])
            m.submodules[f"p{number}_bank{side}"] = bank
            read, write = bank.read_port(), bank.write_port()
            m.d.comb += [read.addr.eq(reads[side]), write.addr.eq(writes[side])]
            self.registers.append(read.data)
            ports.append((read, write))
        return ports

    def _exchanged(self, m: Any, number: int, pairs: list[list[Any]], round_: Any) -> list[Any]:
        """The partner whose bit is 0 trades its upper half for the other's lower half."""
        operands = [Signal(_BITS, name=f"p{number}_in{side}") for side in range(2)]
        m.d.comb += Cat(operands).eq(Cat(pairs[number]))
        for round_number, bit in enumerate(self.exchanges):
            side = number >> bit & 1
            with m.If(round_ == round_number):
                m.d.comb += operands[1 - side].eq(pairs[number ^ 1 << bit][side])
        return operands

    def _twiddle(self, m: Any, number: int, address: Any) -> Any:
        """The processor's own table, in the order of use: N / d + log d - 1 entries."""
        merged, table = twiddles(self.count), []
        holds, top = list(range(self.local_bits, self.rounds)), self.local_bits - 1
        for round_number in range(self.rounds):
            if round_number < len(self.exchanges):
                bit = self.exchanges[round_number]
                holds[bit], top = top, holds[bit]
            index = sum((number >> bit & 1) << place for bit, place in enumerate(holds))
            first = (1 << round_number) + (index >> (self.rounds - round_number))
            table += merged[first : first + (1 << max(0, round_number - self.id_bits))]
        rom = Memory(shape=_BITS, depth=max(2, len(table)), init=table)
        m.submodules[f"p{number}_twiddles"] = rom
        port = rom.read_port()
        m.d.comb += port.addr.eq(address)
        return port.data

    def _butterfly(self, m: Any, name: str, operands: list[Any], twiddle: Any) -> list[Any]:
        """low ± high · twiddle, by Algorithms 6 to 8, in which each `if` is a multiplexer."""
        low, high = operands
        product = self.stage(m, f"{name}_product", high * twiddle, 2 * _BITS)
        quotient = self.stage(m, f"{name}_quotient", product * _BARRETT >> 2 * _BITS, _BITS + 1)
        waited = self.stage(m, f"{name}_waited", product, _BITS + 1)
        rest = self.stage(m, f"{name}_rest", waited - quotient * Q, _BITS + 1)
        term = self.stage(m, f"{name}_term", _reduced(rest), _BITS)
        for delay in range(4):
            low = self.stage(m, f"{name}_low{delay}", low, _BITS)
        both = Cat(_reduced(low + term), Mux(low >= term, low - term, low - term + Q)[:_BITS])
        both = self._delayed(m, name, self.stage(m, f"{name}_out", both, 2 * _BITS))
        return [both[:_BITS], both[_BITS:]]

    def _delayed(self, m: Any, name: str, value: Any) -> Any:
        if self.latency == self.PIPELINE:
            return value
        depth = self.latency - self.PIPELINE - 1
        m.submodules[f"{name}_queue"] = queue = Memory(shape=len(value), depth=depth, init=[])
        read, write, place = queue.read_port(), queue.write_port(), Signal(range(depth))
        m.d.sync += place.eq(Mux(place == depth - 1, 0, place + 1))
        m.d.comb += [
            read.addr.eq(place),
            write.addr.eq(place),
            write.data.eq(value),
            write.en.eq(1),
        ]
        self.registers.append(read.data)
        return read.data


def _ordered(pair: list[Any], crossed: Any) -> list[Any]:
    return [Mux(crossed, pair[1], pair[0]), Mux(crossed, pair[0], pair[1])]


def _reduced(value: Any) -> Any:
    return Mux(value < Q, value, value - Q)[:_BITS]
