/* Itoh and Tsujii's inversion: 1/a = a^(2^m - 2), by an addition chain on m - 1. The including
 * file defines `square`. */
#ifndef CTLAB_INVERT_CHAIN_H
#define CTLAB_INVERT_CHAIN_H

#include "common/rollo/field.h"

INLINE gf invert_by_chain(gf a) {
    gf power = a; /* a^(2^k - 1), k being the bits of m - 1 read so far */
    for (int bit = 30 - __builtin_clz(ROLLO_M - 1); bit >= 0; bit--) {
        gf shifted = power;
        for (int k = (ROLLO_M - 1) >> (bit + 1); k > 0; k--) {
            shifted = square(shifted);
        }
        power = ctlab_gf_mul(power, shifted);
        if ((ROLLO_M - 1) >> bit & 1) {
            power = ctlab_gf_mul(square(power), a);
        }
    }
    return square(power);
}

#endif
