"""The solver, on subjects that the interpreter alone cannot decide."""

import os
import pickle
import re
import select
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctlab.harness.subjects.resolve import resolve_subject
from ctlab.lab.plan import Matrix, plan
from ctlab.lab.tasks import Task, perform
from ctlab.leakage.symbolic import investigation
from ctlab.leakage.symbolic.solver import tables
from ctlab.leakage.symbolic.solver.child import solve
from ctlab.leakage.symbolic.solver.problem import Answer
from ctlab.leakage.symbolic.solver.search import Search
from ctlab.leakage.symbolic.solver.shim import claripy, comparable, number_of

PRELUDE = """#include <stddef.h>
#include <stdint.h>
void ctlab_declassify(const void *, size_t);
void *memcpy(void *, const void *, size_t), *malloc(size_t), free(void *);
#define WORD(p) ((p)[0] | (p)[1] << 8 | (p)[2] << 16 | (uint32_t)(p)[3] << 24)
static volatile uint8_t table[256];
#define JUMP_IF(condition) if (condition) __asm__ volatile("nop; nop")
static inline uint32_t hide(uint32_t x) { __asm__ volatile("" : "+r"(x)); return x; }
static uint8_t plain(uint8_t x) { return x + 1; }
static uint8_t twice(uint8_t x) { return x * 2; }
static uint8_t look_up(uint8_t x) { return table[x]; }
void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
"""
SWITCH = """switch (pub[0] & 7) {
    case 0: out[0] = secret[0]; break;      case 1: out[2] = secret[1] + 1; break;
    case 2: out[3] = secret[2] * 3; break;  case 3: out[4] = %s; break;
    case 4: out[5] = secret[4] ^ 9; break;  case 5: case 6: case 7: out[6] = 7; break;
    default: __builtin_unreachable(); }"""
POINTERS = """static uint8_t (*const steps[])(uint8_t) = {plain, twice, plain, %s};
    out[0] = steps[WORD(pub) == 0x1badcafe ? 3 : pub[4] & 1](secret[0]);"""
STORED = """volatile uint8_t cells[16];
    for (int i = 0; i < 16; i++) cells[i] = 0;
    cells[(pub[0] & 7) + 8 * (WORD(pub + 4) == %s)] = secret[0];
    JUMP_IF(cells[13] & 1);"""
MASKED = """uint32_t x = pub[0];
    for (int i = 0; i < 32; i++) x = hide(x ^ secret[i]);
    for (int i = 0; i < %d; i++) x = hide(x ^ secret[i]);
    out[0] = table[x];"""
FLAGGED = """uint8_t flag = WORD(secret) == 0x600df00d;
    ctlab_declassify(&flag, 1);
    if (flag) out[0] = table[secret[%d]];"""

LEAKS = {
    "magic secret": ("branch", "JUMP_IF(WORD(secret) * 5 == 0x12345678);"),
    "switch": ("address", SWITCH % "table[secret[3]]"),
    "function pointers": ("address", POINTERS % "look_up"),
    "stored at a public index": ("branch", STORED % "0xfeedface"),
    "mask left on": ("address", "if (WORD(pub + 4) != 77777) return;" + MASKED % 31),
    "behind a flag": ("address", FLAGGED % 4),
    "rare divisor": ("divide", "out[0] = pub[0] / hide(3 + (WORD(secret) == 0xabcdef01));"),
}
CLEAN = {
    "switch": SWITCH % "table[pub[3]]",
    "function pointers": POINTERS % "twice",
    "stored out of reach": STORED % "(WORD(pub + 4) ^ hide(1))",
    "mask taken off": MASKED % 32,
    "bits cancel": "out[0] = table[(hide(secret[0] + pub[0]) - secret[0]) & 255];",
    "implied by a flag": FLAGGED % 3,
    "public length": "memcpy(out, secret, hide(pub[0] & 31));",
}
FALSE_ALARM = "out[2] = table[hide(secret[9]) ^ secret[9]];"
FACTORING = """uint64_t a = WORD(secret), b = WORD(secret + 4);
    JUMP_IF(a * b == 3141592661ull * 2718281831ull);"""
X86 = ("gcc", "-O2")
THUMB = ("arm-none-eabi-gcc", "-O2 -mcpu=cortex-m4 -mthumb")
TARGETS = [
    pytest.param(X86, id="x86"),
    pytest.param(THUMB, id="thumb", marks=pytest.mark.needs("arm-none-eabi-gcc")),
]


def in_this_process(problem, _seconds):
    """Saves loading angr once for each test."""
    return Search(problem, lambda _: None).run()


@pytest.fixture
def analyse(tmp_path, monkeypatch):
    """Returns the result, and the solver's answer. A command would keep that in its worker."""

    def run(body, target=X86, solver=in_this_process):
        answers = []

        def recording(problem, seconds):
            answers.append(solver(problem, seconds))
            return answers[-1]

        monkeypatch.setattr(investigation, "solve", recording)
        source = tmp_path / "subject.c"
        source.write_text(f"{PRELUDE}{body}\n}}\n")
        cc, opt = target
        subjects = [resolve_subject(str(source))]
        (job,) = plan([Matrix("symbolic", subjects, compilers=[cc], opts=[opt])])
        result = perform(Task(job))[0].to_json()
        assert answers, result["scope"]
        return result, answers[-1]

    return run


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", LEAKS)
def test_rare_leak_gets_a_witness(analyse, name, target):
    kind, body = LEAKS[name]
    result, answer = analyse(body + FALSE_ALARM, target)
    assert result["verdict"] == "leak", answer
    assert kind in {each["kind"] for each in result["findings"] if each["witness"]}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", CLEAN)
def test_clean_is_proved(analyse, name, target):
    result, answer = analyse(CLEAN[name] + FALSE_ALARM, target)
    assert (answer.shortfall, answer.candidates, answer.complete) == ("", {}, True)
    assert result["verdict"] == "clean"


@pytest.mark.parametrize(
    "leak",
    [
        "__builtin_prefetch((const void *)(table + rare));",
        "volatile double x = 1.0 / (int)(rare + 1);",
        "uint32_t x; JUMP_IF(__builtin_mul_overflow(hide(rare << 20), 1u << 20, &x));",
    ],
)
def test_unusual_channel_is_never_refuted(analyse, leak):
    result, answer = analyse(f"uint32_t rare = hide(WORD(secret) == 0x13572468); {leak}")
    assert answer.candidates
    assert result["verdict"] != "clean"


@pytest.mark.parametrize(
    "body",
    [
        "uint8_t *p = malloc(32); memcpy(p, secret, 32); hide((uintptr_t)p); free(p);",
        """uint32_t x = 0xff; __asm__("bts %1, %0" : "+r"(x) : "r"(WORD(secret))); out[0] = x;""",
        """__asm__ volatile("movdqu (%0), %%xmm0; aesenc %%xmm0, %%xmm0;"
            "pclmulqdq $0, %%xmm0, %%xmm0; movdqu %%xmm0, (%1)"
            : : "r"(secret), "r"(out) : "xmm0", "memory");""",
    ],
    ids=["free", "bit test", "aes and pclmul"],
)
def test_harmless_use_of_a_secret(analyse, body):
    _, answer = analyse(body + FALSE_ALARM)
    assert (answer.shortfall, answer.candidates, answer.complete) == ("", {}, True)


def test_rare_wild_access_is_a_fault(analyse):
    result, answer = analyse("out[0] = pub[hide(WORD(pub) == 0x24681357) << 20];")
    assert "reads at the address" in answer.fault
    assert not answer.complete
    assert result["verdict"] == "inconclusive"


def test_explosion_is_given_up(analyse):
    _, answer = analyse("for (int i = 0; i < 40; i++) JUMP_IF(pub[i] & 1);")
    assert "gave up" in answer.shortfall
    assert not answer.complete


OPERATIONS = [
    lambda a, b: a + b,
    lambda a, b: a * b - ~a,
    lambda a, b: a ^ b | a & 0x5A5A,
    lambda a, b: a % (b | 1),
    lambda a, b: a << (b & 63),
    lambda a, b: claripy.LShR(a, b & 63),
    lambda a, b: claripy.Concat(a[39:8], b[31:0]),
    lambda a, b: claripy.If(
        claripy.Or(claripy.ULT(comparable(a), comparable(b)), a == 3), a, b - 1
    ),
]


@given(st.lists(st.sampled_from(OPERATIONS), max_size=5), st.binary(min_size=2, max_size=2))
def test_tables_agree_with_angr(operations, pair):
    def compute(*inputs):
        a, b = (each.zero_extend(56) for each in inputs)
        for operation in operations:
            a, b = operation(a, b), a
        return a

    x, y = claripy.BVS("x", 8), claripy.BVS("y", 8)
    expected = number_of(compute(*(claripy.BVV(each, 8) for each in pair)))
    assert tables.solutions([x == pair[0], y == pair[1]], compute(x, y), 2) == [expected]


@pytest.mark.parametrize("name", ["ULT", "ULE", "UGT", "UGE"])
@pytest.mark.parametrize("bound", [31, 32, 256, 300])
def test_comparison_with_a_wider_constant(name, bound):
    x, compare = claripy.BVS("x", 8), getattr(claripy, name)
    condition = compare(comparable((x & 31).zero_extend(56))[31:0], claripy.BVV(bound, 32))
    expected = [n for n in range(256) if compare(claripy.BVV(n & 31, 32), bound).is_true()]
    assert tables.solutions([condition], x, 256) == expected


def test_time_limit(analyse):
    result, answer = analyse(FACTORING, solver=lambda problem, _: solve(problem, 0.5))
    assert answer.shortfall == "angr was stopped after 0.5 s"
    assert result["verdict"] == "inconclusive"


def test_memory_limit(analyse):
    result, answer = analyse(FALSE_ALARM, solver=lambda problem, _: solve(problem, 60, 64 << 20))
    assert "allowed 64 MB" in answer.shortfall
    assert result["verdict"] == "inconclusive"


def test_candidate_outlives_the_child(analyse):
    body = "JUMP_IF(WORD(secret + 8) == 0x12345678);" + FACTORING
    result, answer = analyse(body, solver=solve)
    assert "stopped" in answer.shortfall
    assert result["verdict"] == "leak"


def test_child_dies_with_its_parent(analyse, tmp_path):
    def orphan(problem, _seconds):
        (tmp_path / "problem").write_bytes(pickle.dumps(problem))
        script = (
            "import pickle, sys; from ctlab.leakage.symbolic.solver.child import solve;"
            "solve(pickle.load(open(sys.argv[1], 'rb')), 60)"
        )
        with subprocess.Popen([sys.executable, "-c", script, tmp_path / "problem"]) as parent:
            children = Path(f"/proc/{parent.pid}/task/{parent.pid}/children")
            worker = Path("/proc", eventually(children.read_text).strip())
            eventually(lambda: re.search(r"address space +\d", (worker / "limits").read_text()))
            handle = os.pidfd_open(int(worker.name))
            parent.kill()
        assert select.select([handle], [], [], 3)[0]
        os.close(handle)
        return Answer()

    analyse(FACTORING, solver=orphan)


def eventually(probe):
    deadline = time.monotonic() + 60
    while not (found := probe()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found
