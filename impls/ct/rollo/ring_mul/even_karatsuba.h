/* Karatsuba while the length is even and schoolbook once it is odd (rollo-mcu Alg. 7, with the high
 * product shifted by N rather than 2N). */
#ifndef CTLAB_EVEN_KARATSUBA_H
#define CTLAB_EVEN_KARATSUBA_H

#include "common/rollo/field.h"

static void schoolbook(gf *out, const gf *a, const gf *b, size_t length) {
    for (size_t i = 0; i < 2 * length; i++) {
        out[i] = GF_ZERO;
    }
    for (size_t i = 0; i < length; i++) {
        for (size_t j = 0; j < length; j++) {
            out[i + j] ^= ctlab_gf_mul(a[i], b[j]);
        }
    }
}

/* `out` and `scratch` each hold 2 length coefficients. The last one of `out` becomes zero. */
static void karatsuba(gf *out, const gf *a, const gf *b, size_t length, gf *scratch) {
    if (length % 2) {
        schoolbook(out, a, b, length);
        return;
    }
    size_t half = length / 2;
    gf *a_sum = out, *b_sum = out + half, *middle = scratch;
    for (size_t i = 0; i < half; i++) {
        a_sum[i] = a[i] ^ a[half + i];
        b_sum[i] = b[i] ^ b[half + i];
    }
    karatsuba(middle, a_sum, b_sum, half, scratch + length);
    karatsuba(out, a, b, half, scratch + length);
    karatsuba(out + length, a + half, b + half, half, scratch + length);
    for (size_t i = 0; i < half; i++) {
        gf shared = out[half + i] ^ out[length + i];
        out[half + i] = shared ^ out[i] ^ middle[i];
        out[length + i] = shared ^ out[length + half + i] ^ middle[half + i];
    }
}

#endif
