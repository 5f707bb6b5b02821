/* Itoh-Tsujii with S, ..., S^(n-1) all stored, in about n^3 bits. */
#include "common/rollo/ring_inv.h"
#include "conjugation_powers.h"
#include "ct/rollo/ring_inv/conjugates.h"

static const bit_matrix powers[ROLLO_N - 1] = CONJUGATION_POWERS;

void ctlab_ring_inv(gf out[ROLLO_N], const gf a[ROLLO_N]) {
    apply(out, &powers[0], a);
    for (size_t k = 2; k < ROLLO_N; k++) {
        multiply_by_conjugate(out, &powers[k - 1], a);
    }
    divide_by_norm(out, a);
}
