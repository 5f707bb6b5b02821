/* The submission's support recovery: intersect the spaces S / F_i by Zassenhaus's algorithm, and
 * stop as soon as the dimension is r. That can be the wrong space if S is not all of EF.
 *
 * On failure `support` is the first r rows of the canonical basis, padded with zeros. */
#include "common/rollo/elimination.h"
#include "common/rollo/field.h"
#include "common/rollo/recovery.h"
#include "nonct/rollo/gauss.h"
#include "nonct/rollo/vector.h"
#include <stdlib.h>
#include <string.h>

/* Replaces the basis `a` by one of its intersection with `b`, and returns the dimension. */
static size_t intersect(gf *a, size_t a_dimension, const gf *b, size_t b_dimension) {
    size_t count = a_dimension + b_dimension;
    gf *rows = ctlab_vector_new(count), *companions = ctlab_vector_new(count);
    memcpy(rows, a, a_dimension * sizeof *a);
    memcpy(rows + a_dimension, b, b_dimension * sizeof *b);
    memcpy(companions, a, a_dimension * sizeof *a);
    size_t rank = ctlab_gauss(rows, companions, count);
    memcpy(a, companions + rank, (count - rank) * sizeof *a);
    free(rows);
    free(companions);
    return count - rank;
}

uint32_t ctlab_recover(gf support[ROLLO_R], gf syndrome[ROLLO_N], const gf key_support[ROLLO_D]) {
    size_t rank = ctlab_eliminate(syndrome, ROLLO_N);
    gf *scaled = ctlab_vector_new(ROLLO_D * rank);
    for (size_t i = 0; i < ROLLO_D; i++) {
        gf inverse = ctlab_gf_inv(key_support[i]);
        for (size_t j = 0; j < rank; j++) {
            scaled[i * rank + j] = ctlab_gf_mul(syndrome[j], inverse);
        }
    }

    gf *space = ctlab_vector_new(rank);
    memcpy(space, scaled, rank * sizeof *space);
    size_t dimension = intersect(space, rank, scaled + rank, rank);
    /* Like the submission this starts again from S / F_0, though the first two change nothing. */
    for (size_t i = 0; i < ROLLO_D && dimension != ROLLO_R; i++) {
        dimension = intersect(space, dimension, scaled + i * rank, rank);
    }

    ctlab_gauss_jordan(space, dimension);
    for (size_t i = 0; i < ROLLO_R; i++) {
        support[i] = i < dimension ? space[i] : GF_ZERO;
    }
    free(scaled);
    free(space);
    return (uint32_t)dimension;
}
