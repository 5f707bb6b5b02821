/* The `inverse` slot. In both functions `a` has an inverse, and is not `out`. */
#ifndef CTLAB_GF2X_INVERSE_H
#define CTLAB_GF2X_INVERSE_H

#include "common/gf2x/ring.h"

/* The algorithm itself. */
void poly_invert(poly *out, const poly *a);

/* The same, behind any countermeasure that the method has. */
void poly_invert_guarded(poly *out, const poly *a);

#endif
