#include "common/gf2x/inverse.h"

void poly_invert_guarded(poly *out, const poly *a) {
    poly_invert(out, a);
}
