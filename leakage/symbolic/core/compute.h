/* The steps that have no effect but their result. */
#ifndef CTLAB_COMPUTE_H
#define CTLAB_COMPUTE_H

#include "algebra.h"

static inline unsigned size_in_bytes(const step *s) {
    return (s->lane_bits * s->lanes + 7U) / 8;
}

value compute(terms *t, const step *s, const value *slots);

/* One of VEX's own functions, such as a carry-less product. */
uint64_t call_helper(uint64_t function, const uint64_t arguments[5]);

#endif
