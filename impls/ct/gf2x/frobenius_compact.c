/* Stores one stride for each step, and works out each bit's place on the way. */
#include "ct/gf2x/gather.h"

void poly_frobenius(poly *out, const poly *a, size_t step) {
    if (CHAIN[step].squarings <= GATHER_AFTER_SQUARINGS) {
        poly_square(out, a, CHAIN[step].squarings);
        return;
    }
    spread_poly bytes;
    spread(&bytes, a);
    ALIGNED uint32_t bits[256], advance = 0;
    ALIGNED spread_index places[256];
    for (size_t k = 0; k < 256; k++) {
        bits[k] = advance;
        advance = add_mod_p(advance, CHAIN[step].stride);
    }
    for (size_t i = 0; i < QUADS; i++) {
        for (size_t k = 0; k < 256; k++) {
            places[k] = place_of(bits[k]);
            bits[k] = add_mod_p(bits[k], advance);
        }
        gather(out->bytes + 32 * i, 32, &bytes, places);
    }
    poly_trim(out);
}
