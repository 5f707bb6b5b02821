/* Support recovery that keeps three spaces S / F_i at a time (Algorithm 8 of the microcontroller
 * paper, with space k in buffer k mod 3). The paper stores every intersection before it expands;
 * using each at once gives the same result, and needs no bound on their size. */
#include "common/rollo/elimination.h"
#include "common/rollo/recovery.h"
#include "nonct/rollo/small_space.h"
#include <string.h>

typedef struct {
    gf basis[FULL_SYNDROME];
    size_t dimension;
} space;

static void load(space *quotient, const gf *syndrome, size_t dimension, gf divisor) {
    ctlab_divide_space(quotient->basis, syndrome, dimension, divisor);
    ctlab_triangulate(quotient->basis, dimension);
    quotient->dimension = dimension;
}

static void intersect(space *common, const space *a, const space *b) {
    memcpy(common->basis, a->basis, a->dimension * sizeof(gf));
    common->dimension =
        ctlab_keep_inside(common->basis, a->dimension, NULL, b->basis, b->dimension);
}

static NOINLINE size_t expand(gf syndrome[ROLLO_N], size_t initial, const gf key_support[ROLLO_D]) {
    space quotients[3], adjacent, skipping;
    size_t dimension = initial;
    load(&quotients[0], syndrome, initial, key_support[0]);
    load(&quotients[1], syndrome, initial, key_support[1]);
    intersect(&adjacent, &quotients[0], &quotients[1]);
    for (size_t i = 0; i + 2 < ROLLO_D; i++) {
        space *newest = &quotients[(i + 2) % 3];
        load(newest, syndrome, initial, key_support[i + 2]);
        size_t trial = ctlab_add_products(syndrome, dimension, adjacent.basis, adjacent.dimension,
                                          key_support);
        intersect(&adjacent, &quotients[(i + 1) % 3], newest);
        intersect(&skipping, &quotients[i % 3], newest);
        trial =
            ctlab_add_products(syndrome, trial, adjacent.basis, adjacent.dimension, key_support);
        trial =
            ctlab_add_products(syndrome, trial, skipping.basis, skipping.dimension, key_support);
        dimension = trial <= FULL_SYNDROME ? trial : dimension;
    }
    return dimension;
}

uint32_t ctlab_recover(gf support[ROLLO_R], gf syndrome[ROLLO_N], const gf key_support[ROLLO_D]) {
    size_t dimension = ctlab_eliminate(syndrome, ROLLO_N);
    ctlab_triangulate(syndrome, dimension);
    if (dimension <= FULL_SYNDROME) { /* or else no step could be accepted */
        dimension = expand(syndrome, dimension, key_support);
    }
    return ctlab_intersect_quotients(support, syndrome, dimension, key_support);
}
