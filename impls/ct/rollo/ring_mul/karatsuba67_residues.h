#ifndef CTLAB_KARATSUBA67_RESIDUES_H
#define CTLAB_KARATSUBA67_RESIDUES_H

#include "common/rollo/gf.h"

/* Multiplies polynomials of RING_QUARTER terms, each the low word of a block, with no reduction. */
void ctlab_residue_product(block *out, const block *a, const block *b);

#endif
