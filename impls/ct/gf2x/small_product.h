/* Products of 2, 4 or 6 blocks, by Karatsuba down to single words.
 *
 * With y = x^128, an operand is even(y) + x^64 odd(y), and each coefficient is a word. Its three
 * Karatsuba products then have whole blocks as coefficients, so only the last step moves words. */
#ifndef CTLAB_GF2X_SMALL_PRODUCT_H
#define CTLAB_GF2X_SMALL_PRODUCT_H

#include "wide_words.h"

typedef block loose_block __attribute__((aligned(8), may_alias));

/* Each `convolveN` takes N coefficients from the chosen words of a and b, and gives 2N - 1. */
INLINE void convolve2(block *out, const block *a, const block *b, enum words words) {
    out[0] = clmul_words(a[0], b[0], words);
    out[2] = clmul_words(a[1], b[1], words);
    out[1] = clmul_words(a[0] ^ a[1], b[0] ^ b[1], words) ^ out[0] ^ out[2];
}

/* Of the pairs of coefficients at i and at j, added. */
INLINE void convolve_sums(block *out, const block *a, const block *b, size_t i, size_t j,
                          enum words words) {
    block a_sum[2] = {a[i] ^ a[j], a[i + 1] ^ a[j + 1]};
    block b_sum[2] = {b[i] ^ b[j], b[i + 1] ^ b[j + 1]};
    convolve2(out, a_sum, b_sum, words);
}

/* The same for any even count up to 6: one product for each pair, and one for each two pairs. */
INLINE void convolve(block *out, const block *a, const block *b, size_t count, enum words words) {
    block own[9] = {0}, part[3];
    UNROLL for (size_t i = 0; i < count; i += 2) {
        convolve2(part, a + i, b + i, words);
        own[i] ^= part[0];
        own[i + 1] = part[1];
        own[i + 2] = part[2];
    }
    UNROLL for (size_t k = 0; k < 2 * count - 1; k++) {
        out[k] = (block){0};
        UNROLL for (size_t i = 0; i < count; i += 2) {
            if (i <= k && k - i <= count) {
                out[k] ^= own[k - i];
            }
        }
    }
    UNROLL for (size_t j = 2; j < count; j += 2) {
        UNROLL for (size_t i = 0; i < j; i += 2) {
            convolve_sums(part, a, b, i, j, words);
            UNROLL for (size_t k = 0; k < 3; k++) {
                out[i + j + k] ^= part[k];
            }
        }
    }
}

INLINE void small_product(loose_block *out, const loose_block *a_in, const loose_block *b_in,
                          size_t count) {
    block a[6], b[6], folded[6], even[11], odd[11], cross[11];
    UNROLL for (size_t i = 0; i < count; i++) {
        a[i] = a_in[i];
        b[i] = b_in[i];
        folded[i] = low_words(a[i], b[i]) ^ high_words(a[i], b[i]);
    }
    convolve(cross, folded, folded, count, LOW_BY_HIGH);
    convolve(even, a, b, count, LOW_BY_LOW);
    convolve(odd, a, b, count, HIGH_BY_HIGH);

    block last_odd = {0}, last_middle = {0};
    UNROLL for (size_t i = 0; i < 2 * count - 1; i++) {
        block middle = cross[i] ^ even[i] ^ odd[i];
        out[i] = even[i] ^ last_odd ^ straddle(last_middle, middle);
        last_odd = odd[i];
        last_middle = middle;
    }
    out[2 * count - 1] = last_odd ^ straddle(last_middle, (block){0});
}

#endif
