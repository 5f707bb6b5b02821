/* A basis from a method that finds annihilators: a space is the annihilator of its annihilator. */
#include "common/rollo/elimination.h"

uint32_t ctlab_eliminate(gf *rows, size_t count) {
    gf annihilator[ROLLO_M];
    ctlab_annihilator(annihilator, ROLLO_M, rows, count);
    for (size_t i = ROLLO_M; i < count; i++) {
        rows[i] = GF_ZERO;
    }
    return ctlab_annihilator(rows, MIN(count, ROLLO_M), annihilator, ROLLO_M);
}
