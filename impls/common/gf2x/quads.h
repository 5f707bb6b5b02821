/* Binary polynomials as arrays of quads: 256 bits each, the lowest first. */
#ifndef CTLAB_GF2X_QUADS_H
#define CTLAB_GF2X_QUADS_H

#include "common/compiler.h"
#include <stddef.h>
#include <stdint.h>

/* A quad may start at any word, and is never passed by value: that would need AVX. */
typedef uint64_t quad __attribute__((vector_size(32), aligned(8), may_alias));
#define ALIGNED _Alignas(32)
#define QUAD_AT(word) (*(quad *)(word))

INLINE void quads_clear(quad *out, size_t count) {
    for (size_t i = 0; i < count; i++) {
        out[i] = (quad){0};
    }
}

INLINE void quads_add(quad *sum, const quad *term, size_t count) {
    for (size_t i = 0; i < count; i++) {
        sum[i] ^= term[i];
    }
}

/* Multiplies by x in place, dropping the bit that leaves the last quad. */
INLINE void quads_times_x(quad *a, size_t count) {
    for (size_t i = count - 1; i > 0; i--) {
        a[i] = a[i] << 1 | QUAD_AT((uint64_t *)(a + i) - 1) >> 63;
    }
    a[0] = a[0] << 1 | (quad){0, a[0][0], a[0][1], a[0][2]} >> 63;
}

#endif
