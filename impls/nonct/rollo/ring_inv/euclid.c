/* The submission's ring inversion: extended Euclid over K, tracking one cofactor. Each step is a
 * long division and a schoolbook product. */
#include "common/rollo/field.h"
#include "common/rollo/ring_inv.h"
#include "nonct/rollo/vector.h"
#include <stdlib.h>
#include <string.h>

enum { LENGTH = ROLLO_N + 1 };

/* Modulo P, remainder = a cofactor. */
typedef struct {
    gf *remainder, *cofactor;
} relation;

static int degree_of(const gf *polynomial) {
    return ctlab_vector_degree(polynomial, LENGTH);
}

/* sum += scale X^shift polynomial. */
static void add_multiple(gf *sum, const gf *polynomial, gf scale, int shift) {
    for (int i = degree_of(polynomial); i >= 0; i--) {
        sum[shift + i] ^= ctlab_gf_mul(polynomial[i], scale);
    }
}

/* Leaves the remainder in `dividend`, and returns the quotient. */
static gf *divide(gf *dividend, const gf *divisor) {
    gf *quotient = ctlab_vector_new(LENGTH);
    int degree = degree_of(divisor);
    gf inverse = ctlab_gf_inv(divisor[degree]);
    for (int top = degree_of(dividend); top >= degree; top = degree_of(dividend)) {
        quotient[top - degree] = ctlab_gf_mul(dividend[top], inverse);
        add_multiple(dividend, divisor, quotient[top - degree], top - degree);
    }
    return quotient;
}

void ctlab_ring_inv(gf out[ROLLO_N], const gf a[ROLLO_N]) {
    static const size_t exponents[] = {0, RING_TAPS, ROLLO_N};
    relation older = {ctlab_vector_new(LENGTH), ctlab_vector_new(LENGTH)};
    relation newer = {ctlab_vector_new(LENGTH), ctlab_vector_new(LENGTH)};
    for (size_t i = 0; i < sizeof exponents / sizeof *exponents; i++) {
        older.remainder[exponents[i]] = GF_ONE;
    }
    memcpy(newer.remainder, a, ROLLO_N * sizeof *a);
    newer.cofactor[0] = GF_ONE;

    while (degree_of(newer.remainder) > 0) {
        gf *quotient = divide(older.remainder, newer.remainder);
        for (int i = degree_of(quotient); i >= 0; i--) {
            add_multiple(older.cofactor, newer.cofactor, quotient[i], i);
        }
        free(quotient);
        relation reduced = older;
        older = newer;
        newer = reduced;
    }

    gf scale = ctlab_gf_inv(newer.remainder[0]);
    for (size_t i = 0; i < ROLLO_N; i++) {
        out[i] = ctlab_gf_mul(newer.cofactor[i], scale);
    }
    free(older.remainder);
    free(older.cofactor);
    free(newer.remainder);
    free(newer.cofactor);
}
