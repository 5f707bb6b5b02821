/* 1/a = a^(2^m - 2) with a dedicated squaring. Aguilar-Melchor et al. give an addition chain for
 * m = 67 (Alg. 19); the binary chain on m - 1 serves every m, and is shorter for that one. */
#include "common/rollo/field.h"
#include "ct/rollo/field/square.h"

static gf square_repeatedly(gf a, int times) {
    for (; times > 0; times--) {
        a = ctlab_gf_square(a);
    }
    return a;
}

gf ctlab_gf_inv(gf a) {
    gf power = a; /* a^(2^k - 1), k being the bits of m - 1 read so far */
    for (int bit = 30 - __builtin_clz(ROLLO_M - 1); bit >= 0; bit--) {
        power = ctlab_gf_mul(power, square_repeatedly(power, (ROLLO_M - 1) >> (bit + 1)));
        if ((ROLLO_M - 1) >> bit & 1) {
            power = ctlab_gf_mul(ctlab_gf_square(power), a);
        }
    }
    return ctlab_gf_square(power);
}
