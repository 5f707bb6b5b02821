/* Schoolbook multiplication that reduces each term modulo P as it is made, so that the
 * double-length product never exists (rollo-mcu Alg. 6, with P's constant term restored).
 *
 * It needs no array, unless `out` is an operand. That operand is then saved, without its padding.
 */
#include "common/rollo/field.h"
#include "common/rollo/ring_mul.h"
#include <string.h>

static const size_t exponents[] = {0, RING_TAPS};
enum { EXPONENTS = sizeof exponents / sizeof *exponents };

/* sum += term X^degree mod P. The middle exponents of P are at most n/2, so two folds suffice. */
INLINE void add_term(gf sum[ROLLO_N], gf term, size_t degree) {
    if (degree < ROLLO_N) {
        sum[degree] ^= term;
        return;
    }
    UNROLL for (size_t k = 0; k < EXPONENTS; k++) {
        size_t folded = degree - ROLLO_N + exponents[k];
        if (folded < ROLLO_N) {
            sum[folded] ^= term;
            continue;
        }
        for (size_t l = 0; l < EXPONENTS; l++) {
            sum[folded - ROLLO_N + exponents[l]] ^= term;
        }
    }
}

/* sum += scale X^shift b mod P. */
static void add_multiple(gf sum[ROLLO_N], const gf b[ROLLO_N], gf scale, size_t shift) {
    for (size_t j = 0; j < ROLLO_N; j++) {
        add_term(sum, ctlab_gf_mul(scale, b[j]), shift + j);
    }
}

/* a = a b. Not inlined, so that only this case pays for the copy. */
static NOINLINE void multiply_in_place(gf a[ROLLO_N], const gf b[ROLLO_N]) {
    uint8_t saved[ROLLO_N][GF_BYTES];
    for (size_t i = 0; i < ROLLO_N; i++) {
        memcpy(saved[i], &a[i], GF_BYTES);
        a[i] = GF_ZERO;
    }
    for (size_t i = 0; i < ROLLO_N; i++) {
        gf a_i = GF_ZERO;
        memcpy(&a_i, saved[i], GF_BYTES);
        if (a == b) { /* The cross terms of a square cancel. */
            add_term(a, ctlab_gf_mul(a_i, a_i), 2 * i);
        } else {
            add_multiple(a, b, a_i, i);
        }
    }
}

void ctlab_ring_mul(gf out[ROLLO_N], const gf a[ROLLO_N], const gf b[ROLLO_N]) {
    if (out == a || out == b) {
        multiply_in_place(out, out == a ? b : a);
        return;
    }
    memset(out, 0, ROLLO_N * sizeof *out);
    for (size_t i = 0; i < ROLLO_N; i++) {
        add_multiple(out, b, a[i], i);
    }
}
