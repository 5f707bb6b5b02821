/* Steps of long binary polynomials, with AVX2. portable/wide_words.h states the contracts. */
#ifndef CTLAB_WIDE_WORDS_H
#define CTLAB_WIDE_WORDS_H

#include "common/avx2/intrinsics.h"
#include "common/block.h"
#include "common/gf2x/quads.h"

enum words { LOW_BY_LOW, HIGH_BY_HIGH, LOW_BY_HIGH };

INLINE block clmul_words(block a, block b, enum words words) {
    if (words == LOW_BY_HIGH) {
        return (block)_mm_clmulepi64_si128((__m128i)a, (__m128i)b, 0x10);
    }
    if (words == HIGH_BY_HIGH) {
        return (block)_mm_clmulepi64_si128((__m128i)a, (__m128i)b, 0x11);
    }
    return (block)_mm_clmulepi64_si128((__m128i)a, (__m128i)b, 0x00);
}

INLINE block low_words(block a, block b) {
    return (block)_mm_unpacklo_epi64((__m128i)a, (__m128i)b);
}

INLINE block high_words(block a, block b) {
    return (block)_mm_unpackhi_epi64((__m128i)a, (__m128i)b);
}

INLINE block straddle(block a, block b) {
    return (block)_mm_alignr_epi8((__m128i)b, (__m128i)a, 8);
}

INLINE void zip_bits(quad out[2], const quad *even, const quad *odd) {
    const uint64_t low = 0x1514111005040100, high = 0x5554515045444140;
    const quad spread = {low, high, low, high};
    quad nibbles[2];
    UNROLL for (unsigned i = 0; i < 2; i++) {
        quad from_even = *even >> 4 * i & 0x0f0f0f0f0f0f0f0f;
        quad from_odd = *odd >> 4 * i & 0x0f0f0f0f0f0f0f0f;
        nibbles[i] = (quad)_mm256_shuffle_epi8((__m256i)spread, (__m256i)from_even) |
                     (quad)_mm256_shuffle_epi8((__m256i)(spread << 1), (__m256i)from_odd);
    }
    __m256i first = _mm256_unpacklo_epi8((__m256i)nibbles[0], (__m256i)nibbles[1]);
    __m256i second = _mm256_unpackhi_epi8((__m256i)nibbles[0], (__m256i)nibbles[1]);
    out[0] = (quad)_mm256_permute2x128_si256(first, second, 0x20);
    out[1] = (quad)_mm256_permute2x128_si256(first, second, 0x31);
}

#endif
