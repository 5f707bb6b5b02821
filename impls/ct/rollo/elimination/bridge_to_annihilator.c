/* The annihilator from a method that finds bases, adding no leak to the method's own.
 *
 * Start from all of K and impose one condition per basis element: the first candidate that violates
 * it is added to all that do, itself included. The candidates left are reduced and in order. */
#include "common/mask.h"
#include "common/rollo/elimination.h"
#include "common/rollo/field.h"
#include "lanes.h"

static void impose(gf candidates[ROLLO_M], gf row) {
    gf first = GF_ZERO;
    for (size_t k = 0; k < ROLLO_M; k++) {
        gf top = ctlab_gf_mul(candidates[k], row) & gf_monomial(ROLLO_M - 1);
        block violates = ~block_is_zero(top);
        first |= candidates[k] & violates & block_is_zero(first);
        candidates[k] ^= first & violates;
    }
}

uint32_t ctlab_annihilator(gf *basis, size_t capacity, const gf *rows, size_t count) {
    gf conditions[ELIMINATION_MAX_ROWS], candidates[ROLLO_M];
    for (size_t i = 0; i < count; i++) {
        conditions[i] = rows[i];
    }
    ctlab_eliminate(conditions, count);
    for (unsigned k = 0; k < ROLLO_M; k++) {
        candidates[k] = gf_monomial(k);
    }
    for (size_t i = 0; i < MIN(count, ROLLO_M); i++) {
        impose(candidates, conditions[i]);
    }

    for (size_t i = 0; i < capacity; i++) {
        basis[i] = GF_ZERO;
    }
    uint32_t dimension = 0;
    for (unsigned k = 0; k < ROLLO_M; k++) {
        for (uint32_t i = 0; i < capacity; i++) {
            basis[i] |= candidates[k] & block_is_zero((block){value_barrier(i) ^ dimension, 0});
        }
        dimension += gf_bit(candidates[k], k);
    }
    return dimension;
}
