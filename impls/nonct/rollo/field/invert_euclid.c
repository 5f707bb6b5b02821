/* Extended Euclid on bit polynomials, cancelling one leading term per step. */
#include "common/rollo/field.h"
#include "nonct/rollo/vector.h"

gf ctlab_gf_inv(gf a) {
    /* Modulo f, u = a u_factor and v = a v_factor. */
    block u = a, u_factor = GF_ONE;
    block v = gf_monomial(ROLLO_M) ^ gf_times_tail(GF_ONE), v_factor = GF_ZERO;
    int degree;
    while ((degree = ctlab_gf_degree(u)) > 0) {
        int shift = degree - ctlab_gf_degree(v);
        if (shift < 0) {
            block old_u = u, old_factor = u_factor;
            u = v;
            u_factor = v_factor;
            v = old_u;
            v_factor = old_factor;
            shift = -shift;
        }
        u ^= block_shift_left(v, (unsigned)shift);
        u_factor ^= block_shift_left(v_factor, (unsigned)shift);
    }
    return degree == 0 ? u_factor : GF_ZERO;
}
