/* Algorithm 6 of Aguilar-Melchor et al.: random combinations, drawn again until the rank is full.
 */
#include "common/rollo/combinations.h"

bool ctlab_sample(gf *support, gf pair[PAIR_SLOTS], size_t rank, expander *source) {
    uint16_t codes[PAIR_SLOTS];
    do {
        if (!draw_elements(support, rank, source)) {
            return false;
        }
    } while (!is_independent(support, rank));
    do {
        if (!draw_codes(codes, rank, source)) {
            return false;
        }
    } while (!codes_span(codes, rank));
    for (size_t i = 0; i < PAIR_SLOTS; i++) {
        pair[i] = combination(support, rank, codes[i]);
    }
    return true;
}
