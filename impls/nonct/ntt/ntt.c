/* Algorithms 6 to 8 of the hypercube paper, as printed. Whether each `if` becomes a jump is up to
 * the compiler. */
#include "common/ntt/transform.h"

INLINE uint32_t reduce_once(uint64_t t) {
    if (t < NTT_Q) {
        return (uint32_t)t;
    }
    return (uint32_t)(t - NTT_Q);
}

INLINE uint32_t subtract(uint32_t a, uint32_t b) {
    int64_t t = (int64_t)a - b;
    if (t >= 0) {
        return (uint32_t)t;
    }
    return (uint32_t)(t + NTT_Q);
}

void ntt_forward(uint32_t values[NTT_N]) {
    transform(values);
}
