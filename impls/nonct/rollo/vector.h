/* The submission's ground floor: a function for each operation on elements, degrees by branching
 * and scanning, and vectors on the heap. */
#ifndef CTLAB_VECTOR_H
#define CTLAB_VECTOR_H

#include "common/rollo/gf.h"

/* `sum` may be either operand. */
void ctlab_gf_add(gf *sum, const gf *a, const gf *b);

/* The degree in z, or -1 for zero. */
int ctlab_gf_degree(gf a);

/* The index of the last non-zero element, or -1. */
int ctlab_vector_degree(const gf *vector, size_t count);

/* `count` zeros, to be released with free. Aborts when memory runs out. */
gf *ctlab_vector_new(size_t count);

#endif
