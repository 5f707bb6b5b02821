/* The steps that the submission's two decoders share. A space is a basis and its dimension. */
#ifndef CTLAB_QUOTIENTS_H
#define CTLAB_QUOTIENTS_H

#include "common/rollo/gf.h"

/* The d spaces S / F_i, one after the other, to be released with free. */
gf *ctlab_quotients_new(const gf *space, size_t dimension, const gf key_support[ROLLO_D]);

/* Zassenhaus's algorithm. Returns the dimension of the intersection; `out` may be `a`. */
size_t ctlab_zassenhaus(gf *out, const gf *a, size_t a_dimension, const gf *b, size_t b_dimension);

/* The first r rows of the canonical basis, padded with zeros. The space is used as scratch. */
void ctlab_leading_rows(gf support[ROLLO_R], gf *space, size_t dimension);

#endif
