/* The ring GF(2)[x] / (x^P - 1), in constant time. */
#ifndef CTLAB_GF2X_RING_H
#define CTLAB_GF2X_RING_H

#include "api.h"
#include "common/gf2x/quads.h"

/* P is odd, so QUADS also hold x^P. The two spare quads let loops overrun. */
enum { P = GF2X_P, WORDS = GF2X_WORDS, QUADS = CEIL_DIV(P, 256), ROOM = 4 * (QUADS + 2) };

/* Every bit from P on is zero. */
typedef union {
    ALIGNED uint64_t words[ROOM];
    quad quads[QUADS + 2];
    uint8_t bytes[8 * ROOM];
} poly;

/* Makes that so. */
INLINE void poly_trim(poly *a) {
    a->words[WORDS - 1] &= ((uint64_t)1 << P % 64) - 1;
    for (size_t i = WORDS; i < ROOM; i++) {
        a->words[i] = 0;
    }
}

/* `out` may be an operand. */
void poly_mul(poly *out, const poly *a, const poly *b);

/* Squares `count` times, at least once. `out` is not `a`. */
void poly_square(poly *out, const poly *a, size_t count);

/* Replaces an element that has no inverse by 1. Returns all ones if it had one, else zero. */
uint64_t poly_force_invertible(poly *a);

uint64_t poly_parity(const poly *a);

#endif
