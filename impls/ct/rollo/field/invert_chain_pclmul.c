/* Inversion by addition chain. Each squaring waits for the last, so it skips the cross products. */
#include "common/avx2/intrinsics.h"
#include "common/rollo/field.h"

INLINE gf square(gf a) {
    return gf_reduce((gf_wide){(block)_mm_clmulepi64_si128((__m128i)a, (__m128i)a, 0x00),
                               (block)_mm_clmulepi64_si128((__m128i)a, (__m128i)a, 0x11)});
}

#include "ct/rollo/field/invert_chain.h"

gf ctlab_gf_inv(gf a) {
    return invert_by_chain(a);
}
