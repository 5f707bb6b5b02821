/* 1/a = a^(2^(P-1) - 2), the square of f(P-2), where f(k) = a^(2^k - 1). An addition chain reaches
 * P - 2 by f(j + k) = f(j)^(2^k) f(k), as Itoh and Tsujii showed. */
#include "ct/gf2x/fermat.h"
#include "common/gf2x/inverse.h"

void poly_invert(poly *out, const poly *a) {
    poly kept[CHAIN_KEPT];
    const poly *last = a;
    for (size_t step = 0; step != CHAIN_STEPS; step++) {
        poly_frobenius(out, last, step);
        poly *next = &kept[CHAIN[step].result];
        poly_mul(next, out, CHAIN[step].factor < 0 ? a : &kept[CHAIN[step].factor]);
        last = next;
    }
    poly_square(out, last, 1);
}
