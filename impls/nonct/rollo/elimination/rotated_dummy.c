/* The branching elimination with random rotation and dummy additions. */
#include "common/rollo/elimination.h"
#include "nonct/rollo/shuffled_echelon.h"

uint32_t ctlab_eliminate(gf *rows, size_t count) {
    return shuffled_echelon(rows, (uint32_t)count, true, true);
}
