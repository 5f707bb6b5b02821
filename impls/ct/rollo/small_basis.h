/* Gauss-Jordan elimination for the few elements of a support. Each row brings its own pivot as a
 * mask, so nothing is searched for or swapped. */
#ifndef CTLAB_SMALL_BASIS_H
#define CTLAB_SMALL_BASIS_H

#include "common/rollo/gf.h"
#include "lanes.h"

/* All bits up to the highest one of a. */
INLINE block fill_below(gf a) {
    UNROLL for (unsigned level = 0; level < 6; level++) {
        a |= a >> (1U << level);
    }
    return a | block_down(-(a & 1));
}

/* A mask: are the rows dependent? They are destroyed. Lowest bits are the cheapest pivots. */
INLINE uint32_t are_dependent(gf *rows, size_t count) {
    block dependent = GF_ZERO;
    UNROLL for (size_t i = 0; i < count; i++) {
        block negated = -rows[i], in_low_word = -((rows[i] | negated) >> 63);
        block lowest = rows[i] & negated & ~block_up(in_low_word);
        dependent |= block_is_zero(rows[i]);
        UNROLL for (size_t j = i + 1; j < count; j++) {
            rows[j] ^= rows[i] & ~block_is_zero(rows[j] & lowest);
        }
    }
    return (uint32_t)dependent[0];
}

/* Clears the leading bit of each row from all the others. Returns a mask: were they dependent? */
INLINE uint32_t clear_leading_bits(gf *rows, size_t count) {
    block dependent = GF_ZERO;
    for (size_t i = 0; i < count; i++) {
        gf pivot = rows[i];
        block below = fill_below(pivot), leading = below ^ block_shift_right(below, 1);
        dependent |= block_is_zero(pivot);
        UNROLL for (size_t j = 0; j < count; j++) {
            rows[j] ^= pivot & ~block_is_zero(rows[j] & leading);
        }
        rows[i] = pivot;
    }
    return (uint32_t)dependent[0];
}

#endif
