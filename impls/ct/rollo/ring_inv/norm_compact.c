/* The inversion of norm.c with one spare element of R and no tables in RAM.
 *
 * A schoolbook product takes one operand a coefficient at a time, so the conjugate never exists:
 * each coefficient is summed when it is needed, by a row of a public binary matrix. */
#include "chain_matrices.h"
#include "common/rollo/ring_inv.h"
#include "ct/rollo/ring_mul/fused.h"
#include <string.h>

typedef uint8_t matrix_row[CEIL_DIV(ROLLO_N, 8)];

/* s, and then s^k for each k that the chain doubles. */
static const matrix_row matrices[][ROLLO_N] = CHAIN_MATRICES;

static NOINLINE gf conjugate_coefficient(const gf b[ROLLO_N], const matrix_row row) {
    gf sum = GF_ZERO;
    for (size_t j = 0; j < ROLLO_N; j++) {
        if (row[j / 8] >> j % 8 & 1) {
            sum ^= b[j];
        }
    }
    return sum;
}

/* out = a times the conjugate of b. `out` may be neither of them. */
static NOINLINE void multiply(gf out[ROLLO_N], const gf a[ROLLO_N], const gf b[ROLLO_N],
                              const matrix_row matrix[ROLLO_N]) {
    memset(out, 0, ROLLO_N * sizeof *out);
    for (size_t i = 0; i < ROLLO_N; i++) {
        add_multiple(out, a, conjugate_coefficient(b, matrix[i]), i);
    }
}

/* Leaves b_(n-1) in `b`, and returns the norm. */
static NOINLINE gf climb_chain(gf b[ROLLO_N], const gf a[ROLLO_N]) {
    gf spare[ROLLO_N];
    size_t doublings = 0;
    memcpy(b, a, sizeof spare);
    for (int bit = 30 - __builtin_clz(ROLLO_N - 1); bit >= 0; bit--) {
        multiply(spare, b, b, matrices[++doublings]);
        if ((ROLLO_N - 1) >> bit & 1) {
            multiply(b, a, spare, matrices[0]);
        } else {
            memcpy(b, spare, sizeof spare);
        }
    }
    multiply(spare, a, b, matrices[0]);
    return spare[0];
}

/* b = s(b) scale. */
static NOINLINE void conjugate_and_scale(gf b[ROLLO_N], gf scale) {
    gf spare[ROLLO_N];
    memcpy(spare, b, sizeof spare);
    for (size_t i = 0; i < ROLLO_N; i++) {
        b[i] = ctlab_gf_mul(conjugate_coefficient(spare, matrices[0][i]), scale);
    }
}

void ctlab_ring_inv(gf out[ROLLO_N], const gf a[ROLLO_N]) {
    conjugate_and_scale(out, ctlab_gf_inv(climb_chain(out, a)));
}
