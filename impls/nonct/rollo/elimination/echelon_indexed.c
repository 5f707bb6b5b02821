/* Row echelon form as Aguilar-Melchor et al. give it, with a secret row index. */
#include "common/rollo/elimination.h"
#include "nonct/rollo/indexed_echelon.h"

uint32_t ctlab_eliminate(gf *rows, size_t count) {
    uint32_t rank = 0;
    for (unsigned j = 0; j < ROLLO_M && count > 0; j++) {
        rank = indexed_column(rows, count, rank, j);
    }
    return rank;
}
