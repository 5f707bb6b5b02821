/* Each slot as an operation of its own. impls/rollo/kernels.py gives the sizes and the inputs.
 * Every input is secret, and is a list of 16-byte elements whose bits from m up are ignored. */
#include "common/rollo/elimination.h"
#include "common/rollo/field.h"
#include "common/rollo/recovery.h"
#include "common/rollo/ring_inv.h"
#include "common/rollo/ring_mul.h"
#include "common/rollo/sampling.h"
#include "kernel_choices.h"
#include "lanes.h"

INLINE void load(gf *elements, const gf *in, size_t count) {
    for (size_t i = 0; i < count; i++) {
        elements[i] = gf_truncate(in[i]);
    }
}

void ctlab_kernel_field_mul(gf *out, const gf *in) {
    *out = ctlab_gf_mul(gf_truncate(in[0]), gf_truncate(in[1]));
}

void ctlab_kernel_field_inv(gf *out, const gf *in) {
    *out = ctlab_gf_inv(gf_truncate(*in));
}

void ctlab_kernel_field(gf *out, const gf *in) {
    *out = ctlab_gf_mul(gf_truncate(in[0]), ctlab_gf_inv(gf_truncate(in[1])));
}

void ctlab_kernel_ring_mul(gf *out, const gf *in) {
    VECTOR_ALIGNED gf a[ROLLO_N], b[ROLLO_N];
    load(a, in, ROLLO_N);
    load(b, in + ROLLO_N, ROLLO_N);
    ctlab_ring_mul(out, a, b);
}

void ctlab_kernel_ring_inv(gf *out, const gf *in) {
    VECTOR_ALIGNED gf a[ROLLO_N];
    load(a, in, ROLLO_N);
    ctlab_ring_inv(out, a);
}

/* The function that the method has of its own, so that no bridge is measured with it. */
void ctlab_kernel_elimination(gf *out, const gf *in) {
    load(out, in, ROLLO_N);
    out[ROLLO_N] = (gf){METHOD_FINDS_ANNIHILATOR
                            ? ctlab_annihilator(out, MIN(ROLLO_CODIMENSION, ROLLO_N), out, ROLLO_N)
                            : ctlab_eliminate(out, ROLLO_N)};
}

/* The input is the tape behind randombytes. */
void ctlab_kernel_sampling(gf *out, const gf *in) {
    (void)in;
    ctlab_sample(out + 2 * ROLLO_N, out, ROLLO_R, SOURCE_RANDOMBYTES);
}

/* The input is the syndrome, then the key's support. */
void ctlab_kernel_recovery(gf *out, const gf *in) {
    VECTOR_ALIGNED gf elements[ROLLO_N + ROLLO_D];
    load(elements, in, ROLLO_N + ROLLO_D);
    out[ROLLO_R] = (gf){ctlab_recover(out, elements, elements + ROLLO_N)};
}
