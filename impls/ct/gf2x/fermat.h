/* Inversion as a power. The methods differ in how they square many times. */
#ifndef CTLAB_GF2X_FERMAT_H
#define CTLAB_GF2X_FERMAT_H

#include "chain.h"
#include "common/gf2x/ring.h"

/* Raises to the power 2^CHAIN[step].squarings. `out` is not `a`. That permutes the bits:
 * bit i of the result is bit i * CHAIN[step].stride mod P of `a`. */
void poly_frobenius(poly *out, const poly *a, size_t step);

INLINE uint32_t add_mod_p(uint32_t a, uint32_t b) {
    return MIN(a + b, a + b - P);
}

#endif
