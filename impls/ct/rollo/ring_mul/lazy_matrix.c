/* The vector a times the ideal matrix of b, whose row j is X^j b mod P. Each sum of n field
 * products is reduced once (Aguilar-Melchor et al., Alg. 10). */
#include "common/rollo/field.h"
#include "common/rollo/ring_mul.h"
#include <string.h>

/* Multiplies by X without moving anything: the new row starts one place before the old one. */
static gf *next_row(gf *row) {
    static const size_t taps[] = {RING_TAPS};
    gf overflow = row[ROLLO_N - 1];
    *--row = overflow;
    UNROLL for (size_t t = 0; t < sizeof taps / sizeof *taps; t++) {
        row[taps[t]] ^= overflow;
    }
    return row;
}

void ctlab_ring_mul(gf out[ROLLO_N], const gf a[ROLLO_N], const gf b[ROLLO_N]) {
    gf_wide sums[ROLLO_N] = {0};
    gf window[2 * ROLLO_N], *row = window + ROLLO_N;
    memcpy(row, b, ROLLO_N * sizeof *b);
    for (size_t j = 0; j < ROLLO_N; j++) {
        for (size_t i = 0; i < ROLLO_N; i++) {
            sums[i] = gf_wide_add(sums[i], ctlab_gf_mul_wide(a[j], row[i]));
        }
        row = next_row(row);
    }
    for (size_t i = 0; i < ROLLO_N; i++) {
        out[i] = gf_reduce(sums[i]);
    }
}
