/* A triangular basis, built a row at a time in place. Each row is reduced by those before it and
 * drops into the first empty place, so there is no pass over the columns. */
#include "common/rollo/elimination.h"
#include "ct/rollo/short_rows.h"

uint32_t ctlab_eliminate(gf *rows, size_t count) {
    row *basis = (row *)rows;
    for (size_t i = 0; i < count; i++) {
        row next = row_from(rows[i]);
        basis[i] = (row){{0}};
        insert(basis, i + 1, &next);
    }
    uint32_t rank = 0;
    for (size_t i = count; i-- > 0;) {
        rank = value_barrier(rank - row_is_nonzero(&basis[i]));
        rows[i] = row_element(&basis[i]);
    }
    return rank;
}
