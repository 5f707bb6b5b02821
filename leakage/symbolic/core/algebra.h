/* Operations on words with terms. Each rewrites its result by laws that always hold, so that a
 * secret which has cancelled out no longer shows in the labels. */
#ifndef CTLAB_ALGEBRA_H
#define CTLAB_ALGEBRA_H

#include "terms.h"

word apply_varying(terms *t, enum opcode opcode, word a, word b, unsigned width);

/* With no rewriting. */
word apply_as_written(terms *t, enum opcode opcode, word a, word b, unsigned width);

static inline word apply(terms *t, enum opcode opcode, word a, word b, unsigned width) {
    if ((a.varying | b.varying) && !t->muted) {
        return apply_varying(t, opcode, a, b, width);
    }
    word second = opcode >= SHIFT_LEFT && opcode <= SHIFT_SIGNED ? b : cut(b, width);
    return named(t, OPAQUE, cut(lane_result(opcode, cut(a, width), second, width), width));
}

/* `condition` is 0 or not. */
word select_word(terms *t, word condition, word if_set, word if_clear);

static inline word bits_of(terms *t, word a, unsigned shift, unsigned width) {
    return apply(t, AND, apply(t, SHIFT_RIGHT, a, fixed(shift), 64), fixed(ones(width)), 64);
}

/* `whole` must be zero where `part` goes. */
static inline word with_bits(terms *t, word whole, word part, unsigned shift) {
    return apply(t, OR, whole, apply(t, SHIFT_LEFT, part, fixed(shift), 64), 64);
}

/* A comparison, as one bit. */
static inline word holds(terms *t, enum opcode opcode, word a, word b, unsigned width) {
    return apply(t, AND, apply(t, opcode, a, b, width), fixed(1), 64);
}

static inline word negated(terms *t, word bit) {
    return apply(t, XOR, bit, fixed(1), 1);
}

/* sums.c: a + b or a - b, if some term cancels out of it. */
bool cancel(terms *t, enum opcode opcode, word a, word b, unsigned width, word *result);

/* remainders.c: tight bounds of a sum that is a remainder, computed by a reciprocal. */
bool remainder_bounds(terms *t, const node *sum, range *bounds);

#endif
