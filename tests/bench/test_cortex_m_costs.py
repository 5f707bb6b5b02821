import pytest

pytestmark = pytest.mark.needs("arm-none-eabi-gcc")

THUMB = ("--backend", "cortex-m4", "--opt=-O1")
LOOP = 'int n = {}; __asm__ volatile(".syntax unified; 1: subs %0, #1; bne 1b" : "+l"(n) : : "cc");'


@pytest.mark.slow
def test_cycles_are_compared_only_with_cycles(ctlab, subject_file):
    loop = f"#ifdef __thumb__\n{LOOP}\n#endif"
    short, long = (subject_file(loop.format(n), f"loop{n}.c") for n in (100, 200))
    run = ctlab("bench", short, long, *THUMB, "--backend", "portable", "--seconds", 0.01)
    first, second = (r["metrics"] for r in run.results if r["backend"] == "cortex-m4")
    assert second["instructions"] - first["instructions"] == 2 * 100
    assert second["cycles"] - first["cycles"] == 4 * 100
    assert (first["ratio"], second["ratio"]) == (1, second["cycles"] / first["cycles"])
    assert all(r["backend"] in r["metrics"]["baseline"] for r in run.results)


@pytest.mark.parametrize("opt", ["-O1", "-O1 -flto"])
def test_memory_is_what_the_operation_uses(ctlab, subject_file, opt):
    before = (
        "static volatile char kept[500]; static const char table[2000] = {1, 2};\n"
        "char spare[9000]; const char other[9000] = {1};\n"
        "int unused(int i) { return spare[i]++ + other[i]; }\n"
    )
    body = "volatile char local[1000]; local[999] = table[pub[0]]; kept[pub[1]] = local[999];"
    path = subject_file(body, before=before)
    metrics = ctlab("bench", path, "--backend", "cortex-m4", f"--opt={opt}").result["metrics"]
    assert 1000 <= metrics["stack_bytes"] <= 1016
    assert metrics["ram_bytes"] - metrics["stack_bytes"] == 500
    assert 2010 < metrics["code_bytes"] < 2080


def test_the_heap_counts_and_a_crash_leaves_the_others(ctlab, subject_file):
    crashing = subject_file("abort();", "a.c")
    allocating = subject_file("void *volatile p = malloc(3000); free(p);", "b.c")
    run = ctlab("bench", crashing, allocating, *THUMB)
    assert run.verdicts == ["not-checked", "pass"]
    metrics = run.results[1]["metrics"]
    assert 3000 <= metrics["ram_bytes"] - metrics["stack_bytes"] <= 3032
    assert metrics["ratio"] == 1


def test_the_table_calls_cycles_an_estimate(ctlab, subject_file):
    text = ctlab("bench", subject_file(LOOP.format(100)), *THUMB, text=True).out
    assert "cycles (estimate)" in text
    assert "RAM bytes" in text
    assert "ticks" not in text
