/* Itoh-Tsujii with only S stored. Each power of S comes from the one before, where Alg. 11 as
 * printed starts again from S. */
#include "common/rollo/ring_inv.h"
#include "conjugation.h"
#include "ct/rollo/ring_inv/conjugates.h"
#include <string.h>

static const bit_matrix conjugation = CONJUGATION;

/* power = power S. */
static void advance(bit_matrix *power) {
    for (size_t i = 0; i < ROLLO_N; i++) {
        uint32_t sum[ROW_WORDS] = {0};
        FOR_EACH_ONE(j, power->rows[i]) {
            UNROLL for (size_t w = 0; w < ROW_WORDS; w++) {
                sum[w] ^= conjugation.rows[j][w];
            }
        }
        memcpy(power->rows[i], sum, sizeof sum);
    }
}

void ctlab_ring_inv(gf out[ROLLO_N], const gf a[ROLLO_N]) {
    bit_matrix power = conjugation;
    apply(out, &power, a);
    for (size_t k = 2; k < ROLLO_N; k++) {
        advance(&power);
        multiply_by_conjugate(out, &power, a);
    }
    divide_by_norm(out, a);
}
