/* Algorithm 7 of Mortajine et al., corrected: the branching elimination with two countermeasures.
 *
 * With `rotates`, the search and the clearing each start at a random one of their rows and wrap
 * round. With `dummies`, a row that needs no addition gets one whose result is thrown away. */
#ifndef CTLAB_SHUFFLED_ECHELON_H
#define CTLAB_SHUFFLED_ECHELON_H

#include "common/mask.h"
#include "common/rollo/gf.h"
#include <stdbool.h>

/* The program supplies this. It is apart from randombytes, whose requests the known answers fix. */
void ctlab_blinding_bytes(void *out, size_t size);

/* Row `turn` of those from `first` on, counting from `start` of them. A jump at the wrap would give
 * the rotation away. */
INLINE size_t rotated_row(uint32_t first, uint32_t count, uint32_t start, uint32_t turn) {
    uint32_t row = first + start + turn;
    return row - ((count - first) & ~mask_less(row, count));
}

INLINE uint32_t shuffled_echelon(gf *rows, uint32_t count, bool rotates, bool dummies) {
    volatile gf discarded;
    uint32_t rank = 0;
    for (unsigned column = 0; column < ROLLO_M; column++) {
        uint16_t random[2] = {0, 0};
        if (rotates) {
            ctlab_blinding_bytes(random, sizeof random);
        }
        uint32_t left = count - rank, start = random[0] * left >> 16, turn = 0;
        size_t row = 0;
        for (; turn < left; turn++) {
            row = rotates ? rotated_row(rank, count, start, turn) : rank + turn;
            if (gf_bit(rows[row], column)) {
                break;
            }
        }
        if (turn == left) {
            continue;
        }
        gf pivot = rows[row];
        rows[row] = rows[rank];
        rows[rank++] = pivot;
        start = random[1] * --left >> 16;
        for (turn = 0; turn < left; turn++) {
            row = rotates ? rotated_row(rank, count, start, turn) : rank + turn;
            if (gf_bit(rows[row], column)) {
                rows[row] ^= pivot;
            } else if (dummies) {
                discarded = rows[row] ^ pivot;
            }
        }
    }
    (void)&discarded;
    return rank;
}

#endif
