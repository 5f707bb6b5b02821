/* Slot `ring-inv`: inversion in R, which is a field. */
#ifndef CTLAB_RING_INV_H
#define CTLAB_RING_INV_H

#include "common/rollo/gf.h"

/* out = 1/a, or 0 for a = 0. `out` may not overlap `a`. */
void ctlab_ring_inv(gf out[ROLLO_N], const gf a[ROLLO_N]);

#endif
