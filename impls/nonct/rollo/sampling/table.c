/* Algorithm 8 of Aguilar-Melchor et al.: list the whole support, and index the list at random. */
#include "common/rollo/combinations.h"

static bool is_listed(gf element, const gf *span, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (span[i][0] == element[0] && span[i][1] == element[1]) {
            return true;
        }
    }
    return false;
}

bool ctlab_sample(gf *support, gf pair[PAIR_SLOTS], size_t rank, expander *source) {
    gf span[MAX_SPAN];
    uint16_t codes[PAIR_SLOTS];
    span[0] = GF_ZERO;
    for (size_t dimension = 0; dimension < rank;) {
        if (!draw_elements(&support[dimension], 1, source)) {
            return false;
        }
        if (!is_listed(support[dimension], span, (size_t)1 << dimension)) {
            double_span(span, dimension, support[dimension]);
            dimension++;
        }
    }
    do {
        if (!draw_codes(codes, rank, source)) {
            return false;
        }
    } while (!codes_span(codes, rank));
    for (size_t i = 0; i < PAIR_SLOTS; i++) {
        pair[i] = span[codes[i]];
    }
    return true;
}
