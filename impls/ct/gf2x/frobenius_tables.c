/* Stores each bit's place for each step. The tables are filled when the program starts. */
#include "ct/gf2x/gather.h"

enum { BYTES = CEIL_DIV(P, 8) };
static spread_index tables[MAX(CHAIN_GATHERS, 1)][8 * BYTES];
static const spread_index *table_of_step[CHAIN_STEPS + 1];

static __attribute__((constructor(101))) void fill_tables(void) {
    size_t filled = 0;
    for (size_t step = 0; step != CHAIN_STEPS; step++) {
        if (CHAIN[step].squarings > GATHER_AFTER_SQUARINGS) {
            for (uint32_t i = 0, bit = 0; i < P; i++, bit = add_mod_p(bit, CHAIN[step].stride)) {
                tables[filled][i] = place_of(bit);
            }
            table_of_step[step] = tables[filled++];
        }
    }
}

void poly_frobenius(poly *out, const poly *a, size_t step) {
    if (!table_of_step[step]) {
        poly_square(out, a, CHAIN[step].squarings);
        return;
    }
    spread_poly bytes;
    spread(&bytes, a);
    out->words[WORDS - 1] = 0;
    gather(out->bytes, BYTES, &bytes, table_of_step[step]);
    poly_trim(out);
}
