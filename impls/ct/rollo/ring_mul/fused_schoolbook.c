/* Schoolbook multiplication that reduces each term modulo P as it is made, so that the
 * double-length product never exists (rollo-mcu Alg. 6, with P's constant term restored).
 *
 * It needs no array, unless `out` is an operand. That operand is then saved, without its padding.
 */
#include "common/rollo/field.h"
#include "common/rollo/ring_mul.h"
#include "ct/rollo/ring_mul/fused.h"
#include <string.h>

/* a = a b. Not inlined, so that only this case pays for the copy. */
static NOINLINE void multiply_in_place(gf a[ROLLO_N], const gf b[ROLLO_N]) {
    uint8_t saved[ROLLO_N][GF_BYTES];
    for (size_t i = 0; i < ROLLO_N; i++) {
        memcpy(saved[i], &a[i], GF_BYTES);
        a[i] = GF_ZERO;
    }
    for (size_t i = 0; i < ROLLO_N; i++) {
        gf a_i = GF_ZERO;
        memcpy(&a_i, saved[i], GF_BYTES);
        if (a == b) { /* The cross terms of a square cancel. */
            add_term(a, ctlab_gf_mul(a_i, a_i), 2 * i);
        } else {
            add_multiple(a, b, a_i, i);
        }
    }
}

void ctlab_ring_mul(gf out[ROLLO_N], const gf a[ROLLO_N], const gf b[ROLLO_N]) {
    if (out == a || out == b) {
        multiply_in_place(out, out == a ? b : a);
        return;
    }
    memset(out, 0, ROLLO_N * sizeof *out);
    for (size_t i = 0; i < ROLLO_N; i++) {
        add_multiple(out, b, a[i], i);
    }
}
