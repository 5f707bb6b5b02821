/* The submission's support recovery: intersect the spaces S / F_i by Zassenhaus's algorithm, and
 * stop as soon as the dimension is r. That can be the wrong space if S is not all of EF.
 *
 * On failure `support` is the first r rows of the canonical basis, padded with zeros. */
#include "common/rollo/elimination.h"
#include "common/rollo/recovery.h"
#include "nonct/rollo/recovery/quotients.h"
#include "nonct/rollo/vector.h"
#include <stdlib.h>

uint32_t ctlab_recover(gf support[ROLLO_R], gf syndrome[ROLLO_N], const gf key_support[ROLLO_D]) {
    size_t rank = ctlab_eliminate(syndrome, ROLLO_N);
    gf *quotients = ctlab_quotients_new(syndrome, rank, key_support);
    gf *space = ctlab_vector_new(rank);
    size_t dimension = ctlab_zassenhaus(space, quotients, rank, quotients + rank, rank);
    /* Like the submission this starts again from S / F_0, though the first two change nothing. */
    for (size_t i = 0; i < ROLLO_D && dimension != ROLLO_R; i++) {
        dimension = ctlab_zassenhaus(space, space, dimension, quotients + i * rank, rank);
    }
    ctlab_leading_rows(support, space, dimension);
    free(quotients);
    free(space);
    return (uint32_t)dimension;
}
