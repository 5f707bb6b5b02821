/* The 2019 submission's support recovery. Intersections of neighbouring spaces S / F_i hold parts
 * of E, whose products with F restore what S lacks of EF. Then it intersects the spaces S / F_i
 * until the dimension is at most r.
 *
 * On failure `support` is the first r rows of the canonical basis, padded with zeros. */
#include "common/rollo/elimination.h"
#include "common/rollo/field.h"
#include "common/rollo/recovery.h"
#include "nonct/rollo/gauss.h"
#include "nonct/rollo/recovery/quotients.h"
#include "nonct/rollo/vector.h"
#include <stdlib.h>
#include <string.h>

_Static_assert(ROLLO_R *ROLLO_D <= ROLLO_N, "the expanded space must fit the syndrome");

/* Replaces S by S + F W unless that has more than rd dimensions, and returns dim S. */
static size_t grow(gf *space, size_t dimension, const gf *w, size_t w_dimension,
                   const gf key_support[ROLLO_D]) {
    size_t count = dimension + ROLLO_D * w_dimension;
    gf *sum = ctlab_vector_new(count);
    memcpy(sum, space, dimension * sizeof *sum);
    for (size_t i = 0; i < ROLLO_D * w_dimension; i++) {
        sum[dimension + i] = ctlab_gf_mul(w[i / ROLLO_D], key_support[i % ROLLO_D]);
    }
    size_t rank = ctlab_gauss(sum, NULL, count);
    if (rank <= (size_t)ROLLO_R * ROLLO_D) {
        memcpy(space, sum, rank * sizeof *sum);
        dimension = rank;
    }
    free(sum);
    return dimension;
}

static size_t expand(gf *space, size_t rank, const gf key_support[ROLLO_D]) {
    gf *quotients = ctlab_quotients_new(space, rank, key_support);
    gf *neighbours = ctlab_vector_new(rank), *w = ctlab_vector_new(3 * rank);
    size_t shared = ctlab_zassenhaus(neighbours, quotients, rank, quotients + rank, rank);
    size_t dimension = rank;
    for (size_t i = 0; i + 2 < ROLLO_D; i++) {
        const gf *first = quotients + i * rank, *second = first + rank, *third = second + rank;
        memcpy(w, neighbours, shared * sizeof *w);
        size_t count = shared + ctlab_zassenhaus(w + shared, first, rank, third, rank);
        shared = ctlab_zassenhaus(neighbours, second, rank, third, rank);
        memcpy(w + count, neighbours, shared * sizeof *w);
        dimension = grow(space, dimension, w, ctlab_gauss(w, NULL, count + shared), key_support);
    }
    free(quotients);
    free(neighbours);
    free(w);
    return dimension;
}

uint32_t ctlab_recover(gf support[ROLLO_R], gf syndrome[ROLLO_N], const gf key_support[ROLLO_D]) {
    size_t rank = expand(syndrome, ctlab_eliminate(syndrome, ROLLO_N), key_support);
    gf *quotients = ctlab_quotients_new(syndrome, rank, key_support);
    gf *space = ctlab_vector_new(rank);
    size_t dimension = ctlab_zassenhaus(space, quotients, rank, quotients + rank, rank);
    for (size_t i = 2; i < ROLLO_D && dimension > ROLLO_R; i++) {
        dimension = ctlab_zassenhaus(space, space, dimension, quotients + i * rank, rank);
    }
    ctlab_leading_rows(support, space, dimension);
    free(quotients);
    free(space);
    return (uint32_t)dimension;
}
