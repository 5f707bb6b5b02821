"""The ways for a secret to reach the last step. Each draws its own constants."""

from planted.parts import Travel


def secret_word(rng):
    return f"load32(secret + {rng.randrange(28)})"


def direct(rng):
    return Travel(f"x = {secret_word(rng)};")


def arithmetic(rng):
    return Travel(f"""
x = {secret_word(rng)} * {rng.getrandbits(32) | 1:#x}u;
x ^= x >> {rng.randrange(5, 20)};
x = (x << 9 | x >> 23) + {secret_word(rng)};""")


def struct_copy(rng):
    return Travel(f"""
struct {{ uint8_t name[{rng.choice([4, 13, 40])}]; uint32_t key, count; }} from = {{{{0}}}}, to;
from.key = {secret_word(rng)};
from.count = pub[16];
escape(&from);
memcpy(&to, &from, sizeof to);
escape(&to);
x = to.key;""")


def heap(rng):
    cell = rng.randrange(8)
    return Travel(f"""
uint32_t *block = malloc({rng.choice([32, 200, 5000])});
if (!block)
    return;
block[{cell}] = {secret_word(rng)};
escape(block);
x = block[{cell}];
free(block);""")


def static_memory(rng):
    return Travel(f"x = kept;\nkept = {secret_word(rng)};", "static uint32_t kept;", calls=2)


def thread_local(rng):
    code = f"x = kept;\nkept = {secret_word(rng)};"
    return Travel(code, "static _Thread_local uint32_t kept;", calls=2)


def lasting_heap(rng):
    code = f"""
if (!kept && !(kept = calloc(4, sizeof *kept)))
    return;
x = kept[1];
kept[1] = {secret_word(rng)};"""
    return Travel(code, "static uint32_t *kept;", calls=2)


def through_cells(rng, is_store):
    at, size = rng.randrange(16, 32), rng.choice([4, 16, 64])
    cell = rng.randrange(size)
    picked = f"pub[{at}] & {size - 1}"
    code = f"""
uint32_t cells[{size}] = {{0}};
cells[{picked if is_store else cell}] = {secret_word(rng)};
escape(cells);
x = cells[{cell if is_store else picked}];"""
    return Travel(code, pub={at: cell})


def indexed_load(rng):
    return through_cells(rng, is_store=False)


def indexed_store(rng):
    return through_cells(rng, is_store=True)


def picked_pointer(rng):
    at, value = rng.randrange(16, 32), rng.randrange(256)
    code = f"x = load32((pub[{at}] == {value} ? secret : pub) + {rng.randrange(28)});"
    return Travel(code, pub={at: value})


def vector(rng):
    code = f"""
__m128i lanes = _mm_loadu_si128((const __m128i *)(secret + {rng.randrange(16)}));
lanes = _mm_xor_si128(lanes, _mm_slli_epi32(lanes, {rng.randrange(1, 8)}));
__asm__("" : "+x"(lanes));
x = (uint32_t)_mm_cvtsi128_si32(_mm_shuffle_epi32(lanes, {rng.randrange(256)}));"""
    return Travel(code, "#include <emmintrin.h>")


def call(rng):
    definitions = f"""
__attribute__((noinline)) void fetch(uint32_t *word, const uint8_t *secret) {{
    *word = {secret_word(rng)};
}}"""
    return Travel("fetch(&x, secret);", definitions)


def public_length_copy(rng):
    at, start = rng.randrange(16, 32), rng.randrange(27)
    code = f"""
uint8_t copy[32] = {{0}};
memcpy(copy, secret, pub[{at}] & 31);
x = load32(copy + {start});"""
    return Travel(code, pub={at: rng.randint(start + 4, 31)})


def randombytes(rng):
    prototype = "int randombytes(unsigned char *, unsigned long long);"
    return Travel("randombytes((unsigned char *)&x, sizeof x);", prototype)


TRAVELS = {
    travel.__name__: travel
    for travel in (
        *(direct, arithmetic, struct_copy, heap, static_memory, thread_local, lasting_heap),
        *(indexed_load, indexed_store, picked_pointer, vector, call, public_length_copy),
        randombytes,
    )
}
