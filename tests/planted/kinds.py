"""The kinds of leak, each with the constant-time steps that could take its place.

Some masks are bare, so that a compiler may turn a twin into a leak."""

from planted.parts import Kind, placed

CANCELLED = "(opaque(pub[32] ^ x) ^ x)"
SUBTRACTED = "(opaque(pub[32] + x) - x)"


def harmless(step):
    """The leaking step itself, on a public value or on one that the secret has cancelled out of."""
    return [
        f"out[31] = (uint8_t)x;\nx = {value};\n{step.strip()}"
        for value in ("pub[32]", CANCELLED, SUBTRACTED)
    ]


def kind(leaks, twins, definitions="", pub=None):
    """Its own twins are drawn twice as often as those that every kind has."""
    return Kind(tuple(leaks), (*twins, *twins, *harmless(leaks[0])), definitions, pub or {})


BRANCH = kind(
    leaks=[
        "if (x & 1)\n    *(volatile uint8_t *)out = pub[33];",
        "if ((x & 255) > 100)\n    out[0] = pub[33];\nelse\n    escape(out);",
        "if (x != 0)\n    memcpy(out, pub + 36, 8);",
    ],
    twins=[
        "uint32_t mask = opaque(0 - (x & 1));\nout[0] = (pub[33] & mask) | (pub[34] & ~mask);",
        "uint32_t mask = 0 - (x & 1);\nout[0] = (pub[33] & mask) | (pub[34] & ~mask);",
        "out[0] = pub[33] & ~equal(x, 0);",
    ],
)

LOOP_COUNT = kind(
    leaks=[
        """
uint32_t sum = pub[33];
for (uint32_t i = 0; i < (x & 7); i++)
    sum = opaque(sum * 5 + 1);
out[0] = (uint8_t)sum;""",
        """
uint32_t sum = pub[33];
for (x &= 255; x; x >>= 1)
    sum = sum * sum + 2;
out[0] = (uint8_t)sum;""",
    ],
    twins=[
        """
uint32_t sum = pub[33], live = ~0u;
for (uint32_t i = 0; i < 7; i++) {
    live &= ~equal(i, x & 7);
    sum ^= live & (sum ^ (sum * 5 + 1));
}
out[0] = (uint8_t)sum;""",
        """
uint32_t sum = pub[33], end = opaque(x + 6);
for (uint32_t i = x; i != end; i++)
    sum = opaque(sum * 5 + i);
out[0] = (uint8_t)sum;""",
    ],
)

INDIRECT_CALL = kind(
    leaks=[
        "out[0] = (uint8_t)methods[x & 1](pub[33]);",
        """
uintptr_t a = (uintptr_t)doubled, b = (uintptr_t)squared;
uint32_t (*volatile method)(uint32_t) = (uint32_t (*)(uint32_t))(a + (b - a) * (x >> 3 & 1));
out[0] = (uint8_t)method(pub[33]);""",
    ],
    twins=[
        """
uint32_t mask = equal(x & 1, 0);
out[0] = (methods[0](pub[33]) & mask) | (methods[1](pub[33]) & ~mask);""",
        "out[0] = (uint8_t)methods[pub[32] & 1](x);",
    ],
    definitions="""
static uint32_t doubled(uint32_t v) { return v + v; }
static uint32_t squared(uint32_t v) { return v * v; }
static uint32_t (*const methods[2])(uint32_t) = {doubled, squared};""",
)

LOAD_ADDRESS = kind(
    leaks=["out[0] = box[x & 255];", "out[0] = box[(x >> 8 ^ pub[33]) & 15];"],
    twins=[
        """
uint8_t found = 0;
for (uint32_t i = 0; i < 16; i++)
    found |= box[i] & equal(i, x & 15);
out[0] = found;""",
        """
uint8_t found = 0;
for (uint64_t i = 0; i < 16; i++) {
    uint64_t distance = i - (x & 15);
    found |= box[i] & (uint8_t)(((distance | (0 - distance)) >> 63) - 1);
}
out[0] = found;""",
    ],
    definitions="static const uint8_t box[256] = {7, 12, 1, 9, 0, 14, 3, 10, 15, 4, 8, 2, 13};",
)

STORE_ADDRESS = kind(
    leaks=[
        "out[x & 15] = pub[33];",
        "uint8_t counts[16] = {0};\ncounts[x >> 4 & 15]++;\nmemcpy(out, counts, 16);",
    ],
    twins=[
        "for (uint32_t i = 0; i < 16; i++)\n    out[i] = pub[33] & equal(i, x & 15);",
        "out[pub[32] & 15] = (uint8_t)x;",
    ],
)

DIVISION = kind(
    leaks=[
        "out[0] = (uint8_t)(x / (pub[33] | 1u));",
        "out[0] = (uint8_t)((load32(pub + 36) | 1u << 31) % ((x & 0xffff) | 1));",
    ],
    twins=[
        "out[0] = (uint8_t)((uint64_t)x * 1290167 >> 32);",
        "out[0] = (uint8_t)((uint64_t)x * (0xffffffffu / (pub[33] | 1u)) >> 32);",
    ],
)

EARLY_EXIT = kind(
    leaks=[
        """
int i = 0;
while (i < 4 && (uint8_t)(x >> 8 * i) == pub[36 + i])
    i++;
out[0] = (uint8_t)i;""",
        """
uint32_t tag[6] = {x, x, x, x, x, x};
escape(tag);
out[0] = memcmp(tag, pub + 36, 23) < 0;""",
    ],
    twins=[
        """
uint8_t difference = 0;
for (int i = 0; i < 4; i++)
    difference |= (uint8_t)(x >> 8 * i) ^ pub[36 + i];
out[0] = difference == 0;""",
        "out[0] = equal(x, load32(pub + 36)) & 1;",
    ],
    pub=placed(36, bytes(23)),  # which a secret of zero matches
)

MEMCPY_LENGTH = kind(
    leaks=["memcpy(out, pub + 36, x & 15);", "memcpy(out, pub + 36, 8 + (x >> 2 & 8));"],
    twins=[
        """
uint32_t live = ~0u;
for (uint32_t i = 0; i < 15; i++) {
    live &= ~equal(i, x & 15);
    out[i] = pub[36 + i] & live;
}""",
        "uint32_t words[4] = {x, x, x, x};\nmemcpy(out, words, pub[32] & 15);",
    ],
)

KINDS = {
    "branch": BRANCH,
    "loop_count": LOOP_COUNT,
    "indirect_call": INDIRECT_CALL,
    "load_address": LOAD_ADDRESS,
    "store_address": STORE_ADDRESS,
    "division": DIVISION,
    "early_exit": EARLY_EXIT,
    "memcpy_length": MEMCPY_LENGTH,
}
