/* Slot `ring-mul`: multiplication in R. */
#ifndef CTLAB_RING_MUL_H
#define CTLAB_RING_MUL_H

#include "common/rollo/gf.h"

/* out = a b. `out` may be either operand. */
void ctlab_ring_mul(gf out[ROLLO_N], const gf a[ROLLO_N], const gf b[ROLLO_N]);

#endif
