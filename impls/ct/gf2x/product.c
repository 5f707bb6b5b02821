#include "common/gf2x/product.h"
#include "crossover.h"

void gf2x_product(quad *out, const quad *a, const quad *b, size_t count) {
    if (count >= TOOM_FROM_QUADS) {
        gf2x_toom3(out, a, b, count);
    } else {
        gf2x_karatsuba(out, a, b, count);
    }
}
