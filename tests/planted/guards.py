"""The conditions behind which a leak is planted. Each draws its own constants."""

from planted.parts import Guard, Scene, placed

STEP = "last_step(out, x, pub);"
OTHER_STEP = """
static void other_step(uint8_t *out, uint32_t x, const uint8_t *pub) {
    out[0] = (uint8_t)(x + pub[32]);
}
typedef void step(uint8_t *, uint32_t, const uint8_t *);
"""
# By the name that __builtin_cpu_supports knows: cpuid's leaf, register and bit.
FEATURES = {
    "pclmul": (1, 2, 1),
    "ssse3": (1, 2, 9),
    "popcnt": (1, 2, 23),
    "aes": (1, 2, 25),
    "bmi2": (7, 1, 8),
}
CPUID_FEATURES = FEATURES | {"adx": (7, 1, 19), "sha": (7, 1, 29)}


def when(condition):
    return f"if ({condition})\n    {STEP}"


def on_public(code, on, off, definitions=""):
    return Guard(code, Scene((on,)), Scene((off,)), definitions)


def place_and_value(rng):
    return rng.randrange(8), rng.randrange(1, 255)


def none(rng):
    return Guard(STEP, Scene(), None)


def byte(rng):
    at, value = place_and_value(rng)
    return on_public(when(f"pub[{at}] == {value}"), {at: value}, {at: value ^ 1})


def two_bytes(rng):
    (at, first), second = place_and_value(rng), rng.randrange(256)
    code = when(f"pub[{at}] == {first} && pub[{at + 3}] == {second}")
    return on_public(code, {at: first, at + 3: second}, {at: first, at + 3: second ^ 1})


def magic(rng):
    at, word = rng.randrange(8), rng.randbytes(4)
    code = when(f"load32(pub + {at}) == {int.from_bytes(word, 'little'):#x}u")
    return on_public(code, placed(at, word), {at: word[0] ^ 1})


def in_range(rng):
    at, low, width = rng.randrange(8), rng.randrange(256, 60_000), rng.randrange(2, 300)
    code = f"unsigned size = pub[{at}] | pub[{at + 1}] << 8;\n"
    code += when(f"size >= {low} && size < {low + width}")
    on, off = (placed(at, size.to_bytes(2, "little")) for size in (low, low + width))
    return on_public(code, on, off)


def parity(rng):
    at, odd = rng.randrange(8), rng.randrange(2)
    code = when(f"__builtin_parity(load32(pub + {at})) == {odd}")
    return on_public(code, placed(at, [odd, 0, 0, 0]), placed(at, [1 - odd, 0, 0, 0]))


def checksum(rng):
    data = rng.randbytes(8)
    total = sum(value * 31 ** (7 - i) for i, value in enumerate(data)) % 256
    code = "uint8_t sum = 0;\nfor (int i = 0; i < 8; i++)\n    sum = sum * 31 + pub[i];\n"
    on = placed(0, data)
    return on_public(code + when(f"sum == {total}"), on, on | {7: data[7] ^ 1})


def loop_counter(rng):
    at, count = rng.randrange(8), rng.randrange(2, 16)
    code = f"""
unsigned used = 0;
for (unsigned i = 0; i < (pub[{at}] & {rng.choice([31, 63, 255])}u); i++) {{
    out[32 + used] = pub[i & 63];
    if (++used == 16)
        used = 0;
}}
{when(f"used == {count}")}"""
    return on_public(code, {at: count}, {at: count - 1})


def memchr(rng):
    at, value = place_and_value(rng)
    absent = placed(0, bytes(12))
    code = when(
        rng.choice([f"memchr(pub, {value}, 12)", f"memchr(pub, {value}, 12) == pub + {at}"])
    )
    return on_public(code, absent | {at: value}, absent)


def strnlen(rng):
    length = rng.randrange(1, 12)
    code = when(f"strnlen((const char *)pub, 16) == {length}")
    return on_public(code, placed(0, b"a" * length + b"\0"), {0: 0})


def memcmp(rng):
    word = rng.choice(["GET", "HELLO", "ssh-rsa", "-----BEGIN"])
    code = when(f'memcmp(pub, "{word}", {len(word)}) == 0')
    return on_public(code, placed(0, word.encode()), {0: 0})


def switch(rng):
    at, low = rng.randrange(8), rng.randrange(1, 240)
    chosen, *others = rng.sample(range(low, low + 8), 7)
    cases = {n: f"out[{32 + n - low}] = (uint8_t)(x >> {n - low});" for n in others}
    body = "".join(f"case {n}: {c} break;\n" for n, c in sorted((cases | {chosen: STEP}).items()))
    return on_public(f"switch (pub[{at}]) {{\n{body}}}", {at: chosen}, {at: others[0]})


def function_table(rng):
    at, chosen = rng.randrange(8), rng.randrange(8)
    steps = ", ".join("last_step" if i == chosen else "other_step" for i in range(8))
    table = f"{OTHER_STEP}static step *const steps[8] = {{{steps}}};"
    return on_public(f"steps[pub[{at}] & 7](out, x, pub);", {at: chosen}, {at: chosen ^ 1}, table)


def flag_table(rng):
    at, value = place_and_value(rng)
    table = f"static const uint8_t flags[256] = {{[{value}] = 1}};"
    return on_public(when(f"flags[pub[{at}]]"), {at: value}, {at: value ^ 1}, table)


def two_conditions(rng):
    (at, first), second = place_and_value(rng), rng.randrange(256)
    code = f"""
volatile int allowed = 0;
if (pub[{at}] == {first})
    allowed = 1;
out[32] = pub[15];
if (pub[{at + 5}] == {second})
    if (allowed)
        {STEP}"""
    return on_public(code, {at: first, at + 5: second}, {at: first ^ 1, at + 5: second})


def declassified(rng):
    at, mask = rng.randrange(32, 48), rng.choice([1, 15, 255])
    value = rng.randrange(256) & mask
    code = f"uint8_t flag = (uint8_t)equal(secret[{at}] & {mask}, {value});\n"
    code += f"ctlab_declassify(&flag, sizeof flag);\n{when('flag')}"
    on, off = Scene(declassified={at: value}), Scene(declassified={at: value ^ 1})
    return Guard(code, on, off, '#include "ctlab.h"')


def rare_secret(rng):
    """A mask, since a branch on the secret would leak in the twin too."""
    at, word = rng.randrange(32, 44), rng.randbytes(4)
    code = f"x &= equal(load32(secret + {at}), {int.from_bytes(word, 'little'):#x}u);\n{STEP}"
    return Guard(code, Scene(rare=placed(at, word)), Scene())


def nth_call(rng):
    n = rng.choice([3, 4, 5, 8, 16])
    code = when(rng.choice([f"++calls == {n}", f"++calls % {n} == 0"]))
    return Guard(code, Scene(({},) * n), Scene(({},) * (n - 1)), "static unsigned calls;")


def first_calls(rng):
    code = f"if (calls < 2) {{\n    calls++;\n    {STEP}\n}}"
    return Guard(code, Scene(({},) * 3), None, "static unsigned calls;")


def armed(rng):
    at, command = place_and_value(rng)
    code = f"if (pub[{at}] == {command})\n    armed = 1;\nelse {when('armed')}"
    arm, other = {at: command}, {at: command ^ 1}
    return Guard(code, Scene((arm, other)), Scene((other, other)), "static int armed;")


def alignment(rng):
    name, mask = rng.choice(["out", "secret", "pub"]), rng.choice([3, 7, 15])
    offset = rng.randint(1, mask)
    code = when(f"((uintptr_t){name} & {mask}) {rng.choice(['!= 0', f'== {offset}'])}")
    offsets = tuple(offset * (each == name) for each in ("out", "secret", "pub"))
    return Guard(code, Scene(offsets=offsets), Scene())


def on_processor(code, bit, present, definitions=""):
    on, off = Scene(feature=(*bit, present)), Scene(feature=(*bit, 1 - present))
    return Guard(code, on, off, definitions)


def supports(name, present):
    return f'{"" if present else "!"}__builtin_cpu_supports("{name}")'


def cpu_builtin(rng):
    name, present = rng.choice(list(FEATURES)), rng.randrange(2)
    return on_processor(when(supports(name, present)), FEATURES[name], present)


def cpuid(rng):
    name, present = rng.choice(list(CPUID_FEATURES)), rng.randrange(2)
    leaf, register, bit = CPUID_FEATURES[name]
    code = f"unsigned id[4];\n__cpuid_count({leaf}, 0, id[0], id[1], id[2], id[3]);\n"
    code += when(f"(id[{register}] >> {bit} & 1) == {present} /* {name} */")
    return on_processor(code, CPUID_FEATURES[name], present, "#include <cpuid.h>")


def cpu_constructor(rng):
    name, present = rng.choice(list(FEATURES)), rng.randrange(2)
    definitions = f"""{OTHER_STEP}
static step *chosen_step;
__attribute__((constructor)) static void choose_step(void) {{
    __builtin_cpu_init();
    chosen_step = {supports(name, present)} ? last_step : other_step;
}}"""
    return on_processor("chosen_step(out, x, pub);", FEATURES[name], present, definitions)


GUARDS = {
    guard.__name__: guard
    for guard in (
        *(none, byte, two_bytes, magic, in_range, parity, checksum, loop_counter),
        *(memchr, strnlen, memcmp, switch, function_table, flag_table, two_conditions),
        *(declassified, rare_secret, nth_call, first_calls, armed),
        *(alignment, cpu_builtin, cpuid, cpu_constructor),
    )
}
