#include "common/mask.h"
#include "common/ntt/transform.h"

/* Adds q to a difference that has wrapped round. */
INLINE uint32_t lifted(uint64_t difference) {
    return (uint32_t)difference + (NTT_Q & mask_from_top_bit((uint32_t)(difference >> 32)));
}

INLINE uint32_t reduce_once(uint64_t t) {
    return lifted(t - NTT_Q);
}

INLINE uint32_t subtract(uint32_t a, uint32_t b) {
    return lifted((uint64_t)a - b);
}

void ntt_forward(uint32_t values[NTT_N]) {
    transform(values);
}
