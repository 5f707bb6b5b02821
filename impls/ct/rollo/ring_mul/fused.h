/* Sums in R that are reduced modulo P term by term. */
#ifndef CTLAB_FUSED_H
#define CTLAB_FUSED_H

#include "common/rollo/field.h"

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

#endif
