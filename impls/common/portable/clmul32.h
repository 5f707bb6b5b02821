/* A 32 by 32-bit carry-less product. ct/rollo/field/holes.c explains the method. */
#ifndef CTLAB_CLMUL32_H
#define CTLAB_CLMUL32_H

#include "common/compiler.h"
#include <stdint.h>

INLINE uint64_t clmul32(uint32_t a, uint32_t b) {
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

#endif
