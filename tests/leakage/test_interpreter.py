"""The abstract interpreter against real execution, on x86-64."""

import contextlib
import math
from random import Random

import pytest
from leakage.x86_instructions import FLAGS, FLOAT, SCALAR, VECTOR

from ctlab.harness.build import Build
from ctlab.harness.subjects.adapter_table import Entry, adapter_table
from ctlab.harness.subjects.c_file import CFile
from ctlab.harness.targets.device import Case
from ctlab.harness.toolchain import BACKENDS, Toolchain
from ctlab.impls.model import Recipe
from ctlab.leakage.symbolic.machine import End, Machine
from ctlab.leakage.symbolic.x86_target import X86Target

pytestmark = pytest.mark.skipif(bool(BACKENDS["avx2"].missing_features()), reason="needs AVX2")

INPUT_BYTES, RESULT_BYTES = 128, 56
# The inputs are masked and overlaid with constants from `masks`, so that some bits are fixed.
PREAMBLE = (
    "".join(
        f"vmovdqu ymm{n}, [rsi + {32 * n}]; vpand ymm{n}, ymm{n}, [r8 + {32 * n}];"
        f"vpor ymm{n}, ymm{n}, [r8 + {INPUT_BYTES + 32 * n}];"
        for n in range(4)
    )
    + "vmovq rax, xmm3; vpextrq rcx, xmm3, 1; vextracti128 xmm3, ymm3, 1; vmovq rdx, xmm3;"
)
RESULTS = "vmovdqu [rdi], ymm0; mov [rdi + 32], rax; mov [rdi + 40], rcx; mov [rdi + 48], rdx;"


class Sequences(CFile):
    """One operation that runs every sequence on the same input."""

    def __init__(self, path, sequences, masks):
        body = "".join(
            f"{PREAMBLE}{each};{RESULTS} add rdi, {RESULT_BYTES}\n" for each in sequences
        )
        path.write_text(
            ".intel_syntax noprefix\n.globl subject\nsubject: lea r8, [rip + masks]\n"
            f"{body} ret\n.section .rodata\nmasks: .byte {', '.join(map(str, masks))}\n"
        )
        super().__init__(path.name, path)
        self.entry = Entry(
            "subject", RESULT_BYTES * len(sequences), INPUT_BYTES, 0, "subject(out, secret, pub);"
        )

    def adapter(self, backend, use):
        return Recipe(
            (), generated={"table.c": adapter_table("ctlab_operation subject;", [self.entry])}
        )


def pattern(random, size):
    """Bytes with long runs of zeros and ones, which carries and comparisons need."""
    if random.random() < 0.3:
        return random.randbytes(size)
    run = random.choice([1, 2, 4, 8])
    pieces = (
        [b"\0" * run, b"\xff" * run, b"\x80" * run, random.randbytes(run)]
        for _ in range(size // run)
    )
    return b"".join(random.choice(choices) for choices in pieces)


def number(data):
    return int.from_bytes(data, "little")


@contextlib.contextmanager
def machine_for(subject):
    build = Build(subject, Toolchain())
    signature = build.signatures["subject"]
    with (
        build.start() as device,
        Machine(X86Target(device, signature).snapshot(), lambda _: True) as machine,
    ):
        yield machine, lambda secret: device.call(signature, Case(secret, b""))


@pytest.mark.parametrize("fixed_bits", ["none", "some", "most"])
@pytest.mark.parametrize(
    "sequences", [SCALAR, FLAGS, VECTOR, FLOAT], ids=["scalar", "flags", "vector", "float"]
)
def test_values_are_right_and_labels_cover_every_change(tmp_path, sequences, fixed_bits):
    random = Random(fixed_bits)
    masks = {
        "none": b"\xff" * INPUT_BYTES + bytes(INPUT_BYTES),
        "some": pattern(random, INPUT_BYTES) + pattern(random, INPUT_BYTES),
        "most": bytes(random.choice([0, 0, 0, 1, 16]) for _ in range(INPUT_BYTES))
        + random.randbytes(INPUT_BYTES),
    }[fixed_bits]

    def culprits(wrong_bits):
        return [
            each
            for n, each in enumerate(sequences)
            if wrong_bits >> 8 * RESULT_BYTES * n & (1 << 8 * RESULT_BYTES) - 1
        ]

    with machine_for(Sequences(tmp_path / "sequences.S", sequences, masks)) as (machine, real):
        for _ in range(30):
            start, secret_bits = pattern(random, INPUT_BYTES), pattern(random, INPUT_BYTES)
            run = machine.run(Case(start, b""), secret_bits, math.inf)
            assert run.end == End.RETURNED, (run.why, machine.lifter.text(run.place.address))
            bits, varying, secret = map(number, machine.output())
            assert culprits(bits ^ number(real(start))) == []
            for _ in range(10):
                change = number(pattern(random, INPUT_BYTES))
                for changed, labelled in (
                    (change, varying),
                    (change & number(secret_bits), secret),
                ):
                    other = (number(start) ^ changed).to_bytes(INPUT_BYTES, "little")
                    assert culprits((bits ^ number(real(other))) & ~labelled) == []


@pytest.mark.parametrize(
    ("sequence", "kinds"),
    [
        ("prefetcht0 [rax]", ["address"]),
        ("and eax, 7; and dword ptr [rsi + rax], 0", ["address"]),
        ("and eax, 7; cmp byte ptr [rsi + rax], 0; xor eax, eax", ["address"]),
        ("and eax, 7; movzx ecx, byte ptr [rsi + rax]; mov ecx, 1", ["address"]),
        ("lea rcx, [rsi + rax]; nop dword ptr [rax]", []),
        ("vpmaskmovd ymm0, ymm1, [rsi]", ["address"]),
        ("divsd xmm0, xmm1", ["divide"]),
        ("and ecx, 3; mov r9, rdi; rep stosb; mov rdi, r9", ["branch"]),
        ("bt rax, rcx", []),
        ("cmp rax, rcx; cmovb rax, rdx; sbb ecx, ecx; vpshufb ymm0, ymm1, ymm2", []),
        ("mov r9d, 3; 1: adc rax, rcx; dec r9; jmp 2f; 2: jnz 1b", []),
        ("vpxor ymm0, ymm1, ymm1; vptest ymm0, ymm0; jnz 1f; 1:", []),
        ("and eax, 7; cmp eax, 8; jae 1f; nop; 1:", []),
    ],
)
def test_what_an_instruction_shows(tmp_path, sequence, kinds):
    masks = b"\xff" * INPUT_BYTES + bytes(INPUT_BYTES)
    with machine_for(Sequences(tmp_path / "sequence.S", [sequence], masks)) as (machine, _):
        run = machine.run(Case(b"\1" * INPUT_BYTES, b""), b"\xff" * INPUT_BYTES, math.inf)
    assert run.end == End.RETURNED
    assert sorted({each.place.kind for each in run.sightings if each.secret}) == kinds


@pytest.mark.parametrize(
    "sequence",
    ["sha256rnds2 xmm1, xmm2", "rdtsc", "fld1; fsqrt", "syscall", "vpxorq zmm0, zmm1, zmm2"],
)
def test_what_has_no_model_stops_the_run(tmp_path, sequence):
    with machine_for(Sequences(tmp_path / "sequence.S", [sequence], bytes(2 * INPUT_BYTES))) as (
        machine,
        _,
    ):
        run = machine.run(Case(bytes(INPUT_BYTES), b""), bytes(INPUT_BYTES), math.inf)
        assert run.end == End.NOT_MODELLED
        assert machine.lifter.text(run.place.address).split()[0] in sequence
