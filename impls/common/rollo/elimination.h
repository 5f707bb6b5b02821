/* Slot `elimination`: linear algebra over GF(2) on a list of elements of K. Support recovery calls
 * it on the syndrome before anything else.
 *
 * A method implements one of the two functions, and a bridge file derives the other from it, so
 * that any elimination serves any recovery. Counts are public; ranks and dimensions are secret. */
#ifndef CTLAB_ELIMINATION_H
#define CTLAB_ELIMINATION_H

#include "common/rollo/gf.h"

enum {
    /* The dimension of the annihilator of a typical syndrome. */
    ROLLO_CODIMENSION = ROLLO_M - ROLLO_R * ROLLO_D,
    ELIMINATION_MAX_ROWS = MAX(MAX(ROLLO_N, ROLLO_M), ROLLO_D *ROLLO_CODIMENSION),
};

/* Replaces the rows by a basis of their span followed by zeros, and returns the rank. */
uint32_t ctlab_eliminate(gf *rows, size_t count);

/* The annihilator of the rows is the space of all u for which no u * row has a term in z^(m-1).
 * Returns its dimension, and writes its reduced echelon basis by rising degree, cut or padded with
 * zeros to `capacity` elements, at most m. `basis` may overlap `rows`. */
uint32_t ctlab_annihilator(gf *basis, size_t capacity, const gf *rows, size_t count);

#endif
