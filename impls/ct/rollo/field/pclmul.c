/* Field products from four PCLMULQDQ instructions. */
#include "common/avx2/intrinsics.h"
#include "common/rollo/field.h"

#define CLMUL(a, b, halves) ((block)_mm_clmulepi64_si128((__m128i)(a), (__m128i)(b), halves))

INLINE gf_wide product(gf a, gf b) {
    block middle = CLMUL(a, b, 0x01) ^ CLMUL(a, b, 0x10);
    return (gf_wide){CLMUL(a, b, 0x00) ^ block_up(middle), CLMUL(a, b, 0x11) ^ block_down(middle)};
}

gf_wide ctlab_gf_mul_wide(gf a, gf b) {
    return product(a, b);
}

gf ctlab_gf_mul(gf a, gf b) {
    return gf_reduce(product(a, b));
}
