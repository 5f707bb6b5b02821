/* Itoh and Tsujii's inversion as Aguilar-Melchor et al. give it (Alg. 11 and 12), in n - 1 ring
 * products; norm.c is the same idea with an addition chain.
 *
 * Raising to the power 2^m fixes K, so it is a binary matrix S on the coefficients. The product of
 * a and its conjugates S a, ..., S^(n-1) a lies in K. The matrices are public. */
#ifndef CTLAB_CONJUGATES_H
#define CTLAB_CONJUGATES_H

#include "common/rollo/field.h"
#include "common/rollo/ring_mul.h"

enum { ROW_WORDS = CEIL_DIV(ROLLO_N, 32) };

typedef struct {
    uint32_t rows[ROLLO_N][ROW_WORDS];
} bit_matrix;

/* Runs the statement that follows with `column` at each set bit of a public row. */
#define FOR_EACH_ONE(column, row)                                                                  \
    for (size_t word_ = 0; word_ < ROW_WORDS; word_++)                                             \
        for (uint32_t rest_ = (row)[word_], column;                                                \
             rest_ && ((column) = 32 * word_ + __builtin_ctz(rest_), 1); rest_ &= rest_ - 1)

static inline void apply(gf out[ROLLO_N], const bit_matrix *matrix, const gf a[ROLLO_N]) {
    for (size_t i = 0; i < ROLLO_N; i++) {
        gf sum = GF_ZERO;
        FOR_EACH_ONE(j, matrix->rows[i]) {
            sum ^= a[j];
        }
        out[i] = sum;
    }
}

static inline void multiply_by_conjugate(gf product[ROLLO_N], const bit_matrix *power,
                                         const gf a[ROLLO_N]) {
    gf conjugate[ROLLO_N];
    apply(conjugate, power, a);
    ctlab_ring_mul(product, product, conjugate);
}

/* Turns the product of the other conjugates of a into 1/a. */
static inline void divide_by_norm(gf product[ROLLO_N], const gf a[ROLLO_N]) {
    gf norm[ROLLO_N];
    ctlab_ring_mul(norm, a, product);
    gf scale = ctlab_gf_inv(norm[0]);
    for (size_t i = 0; i < ROLLO_N; i++) {
        product[i] = ctlab_gf_mul(product[i], scale);
    }
}

#endif
