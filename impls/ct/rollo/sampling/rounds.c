/* Algorithm 7 of Aguilar-Melchor et al.: masked combinations, in a fixed number of rounds. */
#include "ct/rollo/sampling/best_of_rounds.h"

static void combine(gf pair[PAIR_SLOTS], const uint16_t codes[PAIR_SLOTS], const gf *basis,
                    size_t rank) {
    for (size_t i = 0; i < PAIR_SLOTS; i++) {
        pair[i] = combination(basis, rank, codes[i]);
    }
}

bool ctlab_sample(gf *support, gf pair[PAIR_SLOTS], size_t rank, expander *source) {
    return best_of_rounds(support, pair, rank, source, combine);
}
