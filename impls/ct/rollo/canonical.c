#include "common/rollo/scheme.h"
#include "ct/rollo/small_basis.h"

void ctlab_canonicalise(gf support[ROLLO_R]) {
    block below[ROLLO_R];
    clear_leading_bits(support, ROLLO_R);
    for (size_t i = 0; i < ROLLO_R; i++) {
        below[i] = fill_below(support[i]);
    }
    /* Odd-even transposition sort by degree: r rounds of masked swaps between neighbours. */
    UNROLL for (size_t round = 0; round < ROLLO_R; round++) {
        UNROLL for (size_t i = round % 2; i + 1 < ROLLO_R; i += 2) {
            block in_order = block_is_zero(below[i + 1] & ~below[i]);
            gf change = (support[i] ^ support[i + 1]) & ~in_order;
            block lower = below[i] & below[i + 1];
            support[i] ^= change;
            support[i + 1] ^= change;
            below[i] |= below[i + 1];
            below[i + 1] = lower;
        }
    }
}
