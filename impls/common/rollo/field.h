/* Slot `field`: multiplication and inversion in K. A method is a product file and an inversion
 * file. */
#ifndef CTLAB_FIELD_H
#define CTLAB_FIELD_H

#include "common/rollo/gf.h"

/* a b as polynomials in z, so that a sum of products needs only one gf_reduce. */
__attribute__((const)) gf_wide ctlab_gf_mul_wide(gf a, gf b);

gf ctlab_gf_mul(gf a, gf b);

/* 1/a, or 0 for a = 0. */
gf ctlab_gf_inv(gf a);

#endif
