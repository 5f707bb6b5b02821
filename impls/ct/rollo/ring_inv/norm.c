/* Inversion through the norm from R down to K.
 *
 * The map s that sends X to X^2 and fixes K generates the Galois group of R over K. With
 * b_k = a s(a) ... s^(k-1)(a), the norm a s(b_(n-1)) lies in K, so 1/a = s(b_(n-1)) / norm. As
 * b_2k = b_k s^k(b_k) and b_(k+1) = a s(b_k), the bits of n - 1 give a short chain. */
#include "common/rollo/field.h"
#include "common/rollo/ring_inv.h"
#include "common/rollo/ring_mul.h"
#include "frobenius.h"
#include "lanes.h"

/* Several tables at once save passes over the output; one at a time saves stack. */
enum { TABLES = LANES == 1 ? 1 : 7, TABLE_SIZE = 1 << FROBENIUS_GROUP_BITS };

/* out = s(a), which is sparse enough to be written out. */
static NOINLINE void frobenius(gf *restrict out, const gf *restrict a) {
    FROBENIUS_SUMS(out, a)
}

static NOINLINE void repeat_frobenius(gf out[ROLLO_N], const gf a[ROLLO_N], int times) {
    gf spare[ROLLO_N];
    for (; times > 0; times--) {
        gf *next = times % 2 ? out : spare;
        frobenius(next, a);
        a = next;
    }
}

/* The sums of all subsets of one group of coefficients, in Gray code order: one addition each. */
static NOINLINE void tabulate(gf sums[TABLE_SIZE], const gf a[ROLLO_N], size_t group) {
    gf members[FROBENIUS_GROUP_BITS], sum = GF_ZERO;
    UNROLL for (size_t bit = 0; bit < FROBENIUS_GROUP_BITS; bit++) {
        size_t index = group * FROBENIUS_GROUP_BITS + bit;
        members[bit] = index < ROLLO_N ? a[index] : GF_ZERO;
    }
    sums[0] = sum;
#pragma GCC unroll 64
    for (unsigned i = 1; i < TABLE_SIZE; i++) {
        sum ^= members[__builtin_ctz(i)];
        sums[i ^ i >> 1] = sum;
    }
}

/* A power of s as a binary matrix, by the method of the four Russians. The matrix is public, so it
 * may index the secret tables; it does so in words, a scale that x86 addressing has for free. */
static NOINLINE void apply_matrix(gf out[ROLLO_N], const gf a[ROLLO_N],
                                  const uint8_t matrix[ROLLO_N][FROBENIUS_GROUPS]) {
    gf sums[TABLES][TABLE_SIZE];
    for (size_t first = 0; first < FROBENIUS_GROUPS; first += TABLES) {
        size_t tables = FROBENIUS_GROUPS % TABLES ? MIN(TABLES, FROBENIUS_GROUPS - first) : TABLES;
        for (size_t t = 0; t < tables; t++) {
            tabulate(sums[t], a, first + t);
        }
        for (size_t i = 0; i < ROLLO_N; i++) {
            gf sum = first ? out[i] : GF_ZERO;
            UNROLL for (size_t t = 0; t < tables; t++) {
                sum ^= *(const gf *)((const uint64_t *)sums[t] + matrix[i][first + t]);
            }
            out[i] = sum;
        }
    }
}

/* The constant term of a b in R. */
static gf constant_term(const gf a[ROLLO_N], const gf b[ROLLO_N]) {
    static const size_t degrees[] = {RING_DEGREES_WITH_CONSTANT_TERM};
    gf_wide sum = {GF_ZERO, GF_ZERO};
    for (size_t k = 0; k < sizeof degrees / sizeof *degrees; k++) {
        size_t highest = MIN(degrees[k], ROLLO_N - 1);
        for (size_t i = degrees[k] - highest; i <= highest; i++) {
            sum = gf_wide_add(sum, ctlab_gf_mul_wide(a[i], b[degrees[k] - i]));
        }
    }
    return gf_reduce(sum);
}

void ctlab_ring_inv(gf out[ROLLO_N], const gf a[ROLLO_N]) {
    VECTOR_ALIGNED gf conjugate[ROLLO_N];
    const gf *b = a;
    size_t matrices_used = 0;
    for (int bit = 30 - __builtin_clz(ROLLO_N - 1); bit >= 0; bit--) {
        int k = (ROLLO_N - 1) >> (bit + 1);
        if (k < FROBENIUS_FIRST_TABULATED) {
            repeat_frobenius(conjugate, b, k);
        } else {
            apply_matrix(conjugate, b, frobenius_matrices[matrices_used++]);
        }
        ctlab_ring_mul(out, b, conjugate);
        b = out;
        if ((ROLLO_N - 1) >> bit & 1) {
            frobenius(conjugate, b);
            ctlab_ring_mul(out, a, conjugate);
        }
    }

    frobenius(conjugate, b);
    gf scale = ctlab_gf_inv(constant_term(a, conjugate));
    for (size_t i = 0; i < ROLLO_N; i++) {
        out[i] = ctlab_gf_mul(conjugate[i], scale);
    }
}
