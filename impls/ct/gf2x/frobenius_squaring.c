#include "ct/gf2x/fermat.h"

void poly_frobenius(poly *out, const poly *a, size_t step) {
    poly_square(out, a, CHAIN[step].squarings);
}
