/* Two polynomials side by side, a word of each to a block, under 2 by 2 matrices of words. */
#ifndef CTLAB_GF2X_PAIRS_H
#define CTLAB_GF2X_PAIRS_H

#include "wide_words.h"

INLINE block clmul_across(block a) {
    return clmul_words(a, a, LOW_BY_HIGH);
}

/* Multiplies the pair by the matrix with these rows, and returns the words that overflow.
 * Winograd's ua + vb = (a + v)(b + u) + ab + uv makes that three products to a block instead of
 * four. */
INLINE block pairs_transform(block *pairs, size_t count, block top, block bottom) {
    block top_fix = clmul_across(top), bottom_fix = clmul_across(bottom), carry = {0};
    top = straddle(top, top);
    bottom = straddle(bottom, bottom);
    for (size_t i = 0; i < count; i++) {
        block own = clmul_across(pairs[i]);
        block first = clmul_across(pairs[i] ^ top) ^ own ^ top_fix;
        block second = clmul_across(pairs[i] ^ bottom) ^ own ^ bottom_fix;
        pairs[i] = low_words(first, second) ^ carry;
        carry = high_words(first, second);
    }
    return carry;
}

#endif
