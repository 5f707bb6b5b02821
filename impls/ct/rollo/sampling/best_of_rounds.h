/* The frame of Algorithms 7 and 9 of Aguilar-Melchor et al.: draw a fixed number of candidates, and
 * keep by mask the last of full rank. If none has it, the first is kept. That happens with
 * probability about 2^(rank - m) to the power of the rounds. */
#ifndef CTLAB_BEST_OF_ROUNDS_H
#define CTLAB_BEST_OF_ROUNDS_H

#include "common/rollo/combinations.h"
#include "sampling_rounds.h"

/* Computes the coefficient of each code. */
typedef void expansion(gf pair[PAIR_SLOTS], const uint16_t codes[PAIR_SLOTS], const gf *basis,
                       size_t rank);

INLINE void keep_if(uint32_t mask, gf *kept, const gf *candidate, size_t count) {
    for (size_t i = 0; i < count; i++) {
        kept[i] ^= gf_masked(kept[i] ^ candidate[i], mask);
    }
}

INLINE bool best_of_rounds(gf *support, gf pair[PAIR_SLOTS], size_t rank, expander *source,
                           expansion *expand) {
    memset(support, 0, rank * sizeof *support);
    memset(pair, 0, PAIR_SLOTS * sizeof *pair);
    for (int round = 0; round < SAMPLING_ROUNDS; round++) {
        gf basis[SAMPLING_MAX_RANK], candidate[PAIR_SLOTS];
        uint16_t codes[PAIR_SLOTS];
        if (!draw_elements(basis, rank, source) || !draw_codes(codes, rank, source)) {
            return false;
        }
        expand(candidate, codes, basis, rank);
        uint32_t full_rank = is_independent(basis, rank) & codes_span(codes, rank);
        uint32_t keep = round == 0 ? UINT32_MAX : full_rank;
        keep_if(keep, support, basis, rank);
        keep_if(keep, pair, candidate, PAIR_SLOTS);
    }
    return true;
}

#endif
