#ifndef CTLAB_TRANSPOSE_H
#define CTLAB_TRANSPOSE_H

#include "common/compiler.h"
#include <stddef.h>
#include <stdint.h>

/* Reads `side` words as squares of side by side bits, next to each other, and transposes each.
 * `side` is a power of two, at most 32. */
INLINE void transpose_squares(uint32_t *words, size_t side) {
    static const uint32_t low_halves[] = {0x55555555, 0x33333333, 0x0F0F0F0F, 0x00FF00FF, 0xFFFF};
    UNROLL for (size_t level = 0; level < (size_t)__builtin_ctz((unsigned)side); level++) {
        size_t step = (size_t)1 << level;
        UNROLL for (size_t pair = 0; pair < side / 2; pair++) {
            size_t i = 2 * pair - (pair & (step - 1));
            uint32_t change = ((words[i] >> step) ^ words[i + step]) & low_halves[level];
            words[i] ^= change << step;
            words[i + step] ^= change;
        }
    }
}

#endif
