/* Support recovery in the least memory (section 4.3.2 of the microcontroller paper): no space
 * S / F_i and no intersection is stored, and each is computed again when it is needed. */
#include "common/rollo/elimination.h"
#include "common/rollo/recovery.h"
#include "nonct/rollo/small_space.h"

/* New elements go behind the first `initial`, from which all the intersections are taken. */
static NOINLINE size_t expand(gf syndrome[ROLLO_N], size_t initial, const gf key_support[ROLLO_D]) {
    static const uint8_t pairs[3][2] = {{0, 1}, {1, 2}, {0, 2}};
    size_t dimension = initial;
    for (size_t i = 0; i + 2 < ROLLO_D; i++) {
        size_t trial = dimension;
        for (size_t p = 0; p < 3; p++) {
            gf common[MIN(ROLLO_N, ROLLO_M)];
            ctlab_divide_space(common, syndrome, initial, key_support[i + pairs[p][0]]);
            const gf *other = &key_support[i + pairs[p][1]];
            size_t count = ctlab_keep_inside(common, initial, other, syndrome, initial);
            trial = ctlab_add_products(syndrome, trial, common, count, key_support);
        }
        dimension = trial <= FULL_SYNDROME ? trial : dimension;
    }
    return dimension;
}

uint32_t ctlab_recover(gf support[ROLLO_R], gf syndrome[ROLLO_N], const gf key_support[ROLLO_D]) {
    size_t dimension = ctlab_eliminate(syndrome, ROLLO_N);
    ctlab_triangulate(syndrome, dimension);
    if (ROLLO_EXPANDS_SYNDROME) {
        dimension = expand(syndrome, dimension, key_support);
    }
    return ctlab_intersect_quotients(support, syndrome, dimension, key_support);
}
