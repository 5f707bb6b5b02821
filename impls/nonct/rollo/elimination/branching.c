/* Textbook elimination, column by column from z^0 (Algorithm 6 of Mortajine et al., corrected).
 * Each bit of a column decides a jump, which is what their power analysis reads. */
#include "common/rollo/elimination.h"

uint32_t ctlab_eliminate(gf *rows, size_t count) {
    size_t rank = 0;
    for (unsigned column = 0; column < ROLLO_M; column++) {
        size_t found = rank;
        while (found < count && !gf_bit(rows[found], column)) {
            found++;
        }
        if (found == count) {
            continue;
        }
        gf pivot = rows[found];
        rows[found] = rows[rank];
        rows[rank++] = pivot;
        for (size_t k = rank; k < count; k++) {
            if (gf_bit(rows[k], column)) {
                rows[k] ^= pivot;
            }
        }
    }
    return (uint32_t)rank;
}
