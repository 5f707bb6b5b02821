/* Reduced row echelon form (Algorithm 3 of Aguilar-Melchor et al.), with a secret row index and
 * secret column numbers. */
#include "common/rollo/elimination.h"
#include "nonct/rollo/indexed_echelon.h"

uint32_t ctlab_eliminate(gf *rows, size_t count) {
    uint8_t pivot_column[ROLLO_M] = {0};
    uint32_t rank = 0;
    for (unsigned j = 0; j < ROLLO_M && count > 0; j++) {
        pivot_column[rank] = (uint8_t)j;
        rank = indexed_column(rows, count, rank, j);
    }
    for (size_t j = 1; j < MIN(count, ROLLO_M); j++) {
        for (size_t i = 0; i < j; i++) {
            rows[i] ^= gf_masked(rows[j], mask_of_bit(rows[i], pivot_column[j]));
        }
    }
    return rank;
}
