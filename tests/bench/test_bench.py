import pytest

LOOP = 'for (int i = 0; i < {}; i++) __asm__ volatile("nop");'


@pytest.mark.needs("valgrind")
def test_rivals_are_counted_and_ranked(ctlab, subject_file):
    short, long = (subject_file(LOOP.format(n), f"loop{n}.c") for n in (1000, 101_000))
    first, second = (r["metrics"] for r in ctlab("bench", short, long, "--seconds", 0.1).results)
    assert second["instructions"] - first["instructions"] == 3 * 100_000
    assert first["ratio"] == 1 < second["ratio"]
    assert second["ticks_interval"][0] <= second["ticks"] <= second["ticks_interval"][1]


def test_a_rival_that_fails_leaves_the_others(ctlab, subject_file, controls):
    crashing, broken = subject_file("abort();", "a.c"), subject_file("nonsense", "b.c")
    run = ctlab("bench", crashing, broken, controls / "xor.c", "--seconds", 0.1)
    assert (run.status, run.verdicts) == (3, ["not-checked", "not-checked", "pass"])
    assert run.results[2]["metrics"]["ratio"] == 1


@pytest.mark.needs("valgrind")
def test_rollo_keeps_its_instruction_budget(ctlab):
    results = ctlab("bench", "rollo-i-128/ct", "--backend", "avx2", "--seconds", 0.1).results
    budgets = {"keygen": 260_000, "encaps": 38_000, "decaps": 75_000}
    assert {
        r["op"]: r["metrics"]["instructions"] <= budgets[r["op"]] for r in results
    } == dict.fromkeys(budgets, True)
