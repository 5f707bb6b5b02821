/* The submission's ring product: recursive Karatsuba with every field
 * product reduced at once, then reduction modulo P from the highest non-zero coefficient down. */
#include "common/rollo/field.h"
#include "common/rollo/ring_mul.h"
#include "nonct/rollo/vector.h"
#include <stdlib.h>
#include <string.h>

static void add_to(gf *sum, const gf *terms, size_t count) {
    for (size_t i = 0; i < count; i++) {
        ctlab_gf_add(&sum[i], &sum[i], &terms[i]);
    }
}

/* Writes 2 length - 1 coefficients to `out`, which starts as zero. */
static void karatsuba(gf *out, const gf *a, const gf *b, size_t length) {
    if (length <= 2) {
        out[0] = ctlab_gf_mul(a[0], b[0]);
        if (length == 2) {
            out[2] = ctlab_gf_mul(a[1], b[1]);
            out[1] = ctlab_gf_mul(a[0] ^ a[1], b[0] ^ b[1]) ^ out[0] ^ out[2];
        }
        return;
    }
    size_t high = length / 2, low = length - high;
    gf a_sum[low], b_sum[low], middle[2 * low - 1];
    memset(middle, 0, sizeof middle);
    memcpy(a_sum, a, sizeof a_sum);
    memcpy(b_sum, b, sizeof b_sum);
    add_to(a_sum, a + low, high);
    add_to(b_sum, b + low, high);
    karatsuba(out, a, b, low);
    karatsuba(out + 2 * low, a + low, b + low, high);
    karatsuba(middle, a_sum, b_sum, low);
    add_to(middle, out, 2 * low - 1);
    add_to(middle, out + 2 * low, 2 * high - 1);
    add_to(out + low, middle, 2 * low - 1);
}

void ctlab_ring_mul(gf out[ROLLO_N], const gf a[ROLLO_N], const gf b[ROLLO_N]) {
    static const int taps[] = {0, RING_TAPS};
    gf *product = ctlab_vector_new(2 * ROLLO_N - 1);
    karatsuba(product, a, b, ROLLO_N);
    for (int i = ctlab_vector_degree(product, 2 * ROLLO_N - 1); i >= ROLLO_N; i--) {
        for (size_t t = 0; t < sizeof taps / sizeof *taps; t++) {
            product[i - ROLLO_N + taps[t]] ^= product[i];
        }
    }
    memcpy(out, product, ROLLO_N * sizeof *out);
    free(product);
}
