#ifndef CTLAB_INVERT_ALL_H
#define CTLAB_INVERT_ALL_H

#include "common/rollo/field.h"

/* Montgomery's trick: one inversion serves all d elements. */
static NOINLINE void invert_all(gf inverses[ROLLO_D], const gf elements[ROLLO_D]) {
    gf product = GF_ONE;
    for (size_t i = 0; i < ROLLO_D; i++) {
        inverses[i] = product;
        product = ctlab_gf_mul(product, elements[i]);
    }
    gf inverse = ctlab_gf_inv(product);
    for (size_t i = ROLLO_D; i-- > 0;) {
        inverses[i] = ctlab_gf_mul(inverses[i], inverse);
        inverse = ctlab_gf_mul(inverse, elements[i]);
    }
}

#endif
