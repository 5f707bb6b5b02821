/* The submission's elimination: it searches for each pivot and branches on every row. */
#include "common/rollo/elimination.h"
#include "nonct/rollo/gauss.h"

uint32_t ctlab_eliminate(gf *rows, size_t count) {
    return (uint32_t)ctlab_gauss(rows, NULL, count);
}
