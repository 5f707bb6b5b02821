#include "common/gf2x/inverse.h"
#include "common/wipe.h"
#include "stack_bound.h"

static void load(poly *out, const uint64_t *words) {
    __builtin_memcpy(out->words, words, sizeof(uint64_t[WORDS]));
    poly_trim(out);
}

static CLEARS_REGISTERS void inverse(uint64_t *out, const uint64_t *in) {
    poly a, result;
    load(&a, in);
    uint64_t invertible = poly_force_invertible(&a);
    poly_invert_guarded(&result, &a);
    for (size_t i = 0; i < WORDS; i++) {
        out[i] = result.words[i] & invertible;
    }
}

static CLEARS_REGISTERS void multiply(uint64_t *out, const uint64_t *a, const uint64_t *b) {
    poly left, right;
    load(&left, a);
    load(&right, b);
    poly_mul(&left, &left, &right);
    __builtin_memcpy(out, left.words, sizeof(uint64_t[WORDS]));
}

void gf2x_inverse(uint64_t *out, const uint64_t *in) {
    RUN_THEN_WIPE(inverse(out, in), INVERSE_STACK_POLYS * sizeof(poly) + STACK_FRAME_BYTES);
}

void gf2x_multiply(uint64_t *out, const uint64_t *a, const uint64_t *b) {
    RUN_THEN_WIPE(multiply(out, a, b), MUL_STACK_POLYS * sizeof(poly) + STACK_FRAME_BYTES);
}
