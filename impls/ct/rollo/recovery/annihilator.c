/* Support recovery by duality, with no field inversion and no intersection.
 *
 * Write S' for the annihilator of S. An element e has F e inside S exactly when u F e has no top
 * term for every u in S'. So the intersection of the spaces S / F_i is (F S')'.
 *
 * S' has more than m - rd dimensions when dim EF < rd, which honest ciphertexts do reach. Its first
 * m - rd basis vectors are then as good as those of any other syndrome. */
#include "common/rollo/elimination.h"
#include "common/rollo/field.h"
#include "common/rollo/recovery.h"

uint32_t ctlab_recover(gf support[ROLLO_R], gf syndrome[ROLLO_N], const gf key_support[ROLLO_D]) {
    gf checks[ROLLO_CODIMENSION], products[ROLLO_CODIMENSION * ROLLO_D], rising[ROLLO_R];
    ctlab_annihilator(checks, ROLLO_CODIMENSION, syndrome, ROLLO_N);
    for (size_t i = 0; i < ROLLO_CODIMENSION; i++) {
        for (size_t j = 0; j < ROLLO_D; j++) {
            products[i * ROLLO_D + j] = ctlab_gf_mul(checks[i], key_support[j]);
        }
    }
    uint32_t dimension =
        ctlab_annihilator(rising, ROLLO_R, products, sizeof products / sizeof *products);
    for (size_t i = 0; i < ROLLO_R; i++) {
        support[i] = rising[ROLLO_R - 1 - i];
    }
    return dimension;
}
