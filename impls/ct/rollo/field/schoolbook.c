/* Field products from four carry-less products of words (Aguilar-Melchor et al., Alg. 15). */
#include "clmul.h"
#include "common/rollo/field.h"

gf_wide ctlab_gf_mul_wide(gf a, gf b) {
    block low = clmul64(a[0], b[0]), high = clmul64(a[1], b[1]);
    block middle = clmul64(a[0], b[1]) ^ clmul64(a[1], b[0]);
    return (gf_wide){low ^ block_up(middle), high ^ block_down(middle)};
}

gf ctlab_gf_mul(gf a, gf b) {
    return gf_reduce(ctlab_gf_mul_wide(a, b));
}
