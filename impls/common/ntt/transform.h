/* Cooley-Tukey rounds with merged twiddle factors. The including file supplies the arithmetic. */
#ifndef CTLAB_NTT_TRANSFORM_H
#define CTLAB_NTT_TRANSFORM_H

#include "api.h"
#include "common/compiler.h"
#include "twiddles.h"
#include <stddef.h>

/* t mod q, for t below 2q. */
INLINE uint32_t reduce_once(uint64_t t);
INLINE uint32_t subtract(uint32_t a, uint32_t b);

/* Barrett's method. Its constant floor(2^64 / q) has 33 bits, of which the top one is the x below.
 */
INLINE uint32_t multiply(uint32_t a, uint32_t b) {
    const uint32_t rest = (uint32_t)(UINT64_MAX / NTT_Q);
    uint64_t x = (uint64_t)a * b;
    uint32_t quotient = (uint32_t)((x + (x >> 32) * rest + ((x & UINT32_MAX) * rest >> 32)) >> 32);
    return reduce_once(x - (uint64_t)quotient * NTT_Q);
}

INLINE void transform(uint32_t values[NTT_N]) {
    static const uint32_t twiddles[NTT_N] = TWIDDLES;
    for (size_t i = 0; i < NTT_N; i++) {
        values[i] = reduce_once(values[i]);
    }
    const uint32_t *twiddle = twiddles + 1;
    for (size_t distance = NTT_N / 2; distance > 0; distance /= 2) {
        for (size_t group = 0; group < NTT_N; group += 2 * distance, twiddle++) {
            for (size_t i = group; i < group + distance; i++) {
                uint32_t product = multiply(values[i + distance], *twiddle);
                values[i + distance] = subtract(values[i], product);
                values[i] = reduce_once((uint64_t)values[i] + product);
            }
        }
    }
}

#endif
