#include "nonct/rollo/recovery/quotients.h"
#include "common/rollo/field.h"
#include "nonct/rollo/gauss.h"
#include "nonct/rollo/vector.h"
#include <stdlib.h>
#include <string.h>

gf *ctlab_quotients_new(const gf *space, size_t dimension, const gf key_support[ROLLO_D]) {
    gf *quotients = ctlab_vector_new(ROLLO_D * dimension);
    for (size_t i = 0; i < ROLLO_D; i++) {
        gf inverse = ctlab_gf_inv(key_support[i]);
        for (size_t j = 0; j < dimension; j++) {
            quotients[i * dimension + j] = ctlab_gf_mul(space[j], inverse);
        }
    }
    return quotients;
}

size_t ctlab_zassenhaus(gf *out, const gf *a, size_t a_dimension, const gf *b, size_t b_dimension) {
    size_t count = a_dimension + b_dimension;
    gf *rows = ctlab_vector_new(count), *companions = ctlab_vector_new(count);
    memcpy(rows, a, a_dimension * sizeof *a);
    memcpy(rows + a_dimension, b, b_dimension * sizeof *b);
    memcpy(companions, a, a_dimension * sizeof *a);
    size_t rank = ctlab_gauss(rows, companions, count);
    memcpy(out, companions + rank, (count - rank) * sizeof *out);
    free(rows);
    free(companions);
    return count - rank;
}

void ctlab_leading_rows(gf support[ROLLO_R], gf *space, size_t dimension) {
    ctlab_gauss_jordan(space, dimension);
    for (size_t i = 0; i < ROLLO_R; i++) {
        support[i] = i < dimension ? space[i] : GF_ZERO;
    }
}
