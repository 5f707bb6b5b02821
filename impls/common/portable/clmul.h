/* The carry-less product of two words, in constant time wherever the 32 by 32 to 64-bit multiplier
 * is. ct/rollo/field/holes.c explains the integer products with holes. */
#ifndef CTLAB_CLMUL_H
#define CTLAB_CLMUL_H

#include "common/block.h"
#include "common/compiler.h"

static inline uint64_t clmul_halves(uint32_t a, uint32_t b) {
    uint64_t result = 0;
    UNROLL for (unsigned column = 0; column < 4; column++) {
        uint64_t sum = 0;
        UNROLL for (unsigned i = 0; i < 4; i++) {
            sum ^= (uint64_t)(a & 0x11111111U << i) * (b & 0x11111111U << (column - i) % 4);
        }
        result |= sum & 0x1111111111111111U << column;
    }
    return result;
}

static inline block clmul64(uint64_t a, uint64_t b) {
    uint64_t low = clmul_halves((uint32_t)a, (uint32_t)b);
    uint64_t high = clmul_halves((uint32_t)(a >> 32), (uint32_t)(b >> 32));
    uint64_t middle = clmul_halves((uint32_t)(a ^ a >> 32), (uint32_t)(b ^ b >> 32)) ^ low ^ high;
    return (block){low ^ middle << 32, high ^ middle >> 32};
}

#endif
