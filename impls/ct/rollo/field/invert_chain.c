/* Inversion by addition chain, for any product. */
#include "common/rollo/field.h"

INLINE gf square(gf a) {
    return ctlab_gf_mul(a, a);
}

#include "ct/rollo/field/invert_chain.h"

gf ctlab_gf_inv(gf a) {
    return invert_by_chain(a);
}
