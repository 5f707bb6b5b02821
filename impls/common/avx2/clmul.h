/* The carry-less product of two words, by PCLMULQDQ. */
#ifndef CTLAB_CLMUL_H
#define CTLAB_CLMUL_H

#include "common/avx2/intrinsics.h"
#include "common/block.h"
#include "common/compiler.h"

INLINE block clmul64(uint64_t a, uint64_t b) {
    block left = {a, 0}, right = {b, 0};
    return (block)_mm_clmulepi64_si128((__m128i)left, (__m128i)right, 0x00);
}

#endif
