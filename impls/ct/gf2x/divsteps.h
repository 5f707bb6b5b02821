/* Bernstein and Yang's division steps, 256 at a time.
 *
 * After n steps, x^n (f', g') = M (f, g). The top row of M is a multiple of x, and is kept divided
 * by x, so that every entry has exactly n bits. */
#ifndef CTLAB_GF2X_DIVSTEPS_H
#define CTLAB_GF2X_DIVSTEPS_H

#include "common/gf2x/pairs.h"

INLINE uint64_t hidden(uint64_t x) {
    __asm__("" : "+r"(x));
    return x;
}

/* 64 steps. `minus_delta` is in two's complement, so that its top bit says that delta > 0. */
static uint64_t word_steps(block rows[2], uint64_t minus_delta, uint64_t f, uint64_t g) {
    block top = {1, 0}, undivided = top, bottom = {0, 1};
    for (unsigned i = 0; i < 64; i++) {
        uint64_t odd = hidden(0 - (g & 1)), swap = hidden(odd & (0 - (minus_delta >> 63)));
        minus_delta = (minus_delta ^ swap) - swap - 1;
        g ^= f & odd;
        f ^= g & swap;
        g >>= 1;
        bottom ^= undivided & odd;
        top = undivided ^ (bottom & swap);
        undivided = top << 1;
    }
    rows[0] = top;
    rows[1] = bottom;
    return minus_delta;
}

INLINE void first_times_x(block pairs[4]) {
    uint64_t carry = 0;
    UNROLL for (size_t i = 0; i < 4; i++) {
        uint64_t word = pairs[i][0];
        pairs[i] = (block){word << 1 | carry, pairs[i][1]};
        carry = word >> 63;
    }
}

/* The four entries of M follow each other by rows. */
static uint64_t quad_steps(quad matrix[4], uint64_t minus_delta, const quad *f, const quad *g) {
    block operands[4], columns[2][4] = {{{1, 0}}, {{0, 1}}}, rows[2];
    for (size_t i = 0; i < 4; i++) {
        operands[i] = (block){(*f)[i], (*g)[i]};
    }
    for (size_t done = 0; done < 4; done++) {
        minus_delta = word_steps(rows, minus_delta, operands[done][0], operands[done][1]);
        pairs_transform(columns[0], done + 1, rows[0], rows[1]);
        pairs_transform(columns[1], done + 1, rows[0], rows[1]);
        if (done < 3) {
            pairs_transform(operands + done, 4 - done, rows[0], rows[1]);
            first_times_x(operands);
            first_times_x(columns[0]);
            first_times_x(columns[1]);
        }
    }
    for (size_t entry = 0; entry < 4; entry++) {
        for (size_t i = 0; i < 4; i++) {
            matrix[entry][i] = columns[entry % 2][i][entry / 2];
        }
    }
    return minus_delta;
}

#endif
