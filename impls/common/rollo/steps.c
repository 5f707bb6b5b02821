/* Steps that the papers time, but that are no slots. harness/subjects/steps.py calls them. */
#include "common/rollo/elimination.h"
#include "ct/rollo/field/square.h"
#include "ct/rollo/ring_mul/even_karatsuba.h"

enum { LONGEST = 128 };

static void load(gf *elements, const gf *in, size_t count) {
    for (size_t i = 0; i < count; i++) {
        elements[i] = gf_truncate(in[i]);
    }
}

/* One product is too short for the timer, so these three do many, none waiting for another. */
void ctlab_step_products(gf_wide *out, const gf *in, size_t count) {
    for (size_t i = 0; i < count; i++) {
        out[i] = ctlab_gf_mul_wide(gf_truncate(in[2 * i]), gf_truncate(in[2 * i + 1]));
    }
}

void ctlab_step_squares(gf *out, const gf *in, size_t count) {
    for (size_t i = 0; i < count; i++) {
        out[i] = ctlab_gf_square(gf_truncate(in[i]));
    }
}

void ctlab_step_reductions(gf *out, const gf_wide *in, size_t count) {
    for (size_t i = 0; i < count; i++) {
        out[i] = gf_reduce(in[i]);
    }
}

void ctlab_step_eliminate(gf *out, const gf *in, size_t count) {
    load(out, in, count);
    out[count] = (gf){ctlab_eliminate(out, count)};
}

void ctlab_step_karatsuba(gf *out, const gf *in, size_t count) {
    gf operands[2 * LONGEST], scratch[2 * LONGEST];
    load(operands, in, 2 * count);
    karatsuba(out, operands, operands + count, count, scratch);
}
