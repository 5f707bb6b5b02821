/* The submission's Gaussian elimination, which pivots on the highest degree. */
#ifndef CTLAB_GAUSS_H
#define CTLAB_GAUSS_H

#include "common/rollo/gf.h"

/* Brings the rows to echelon form, by falling degree, and returns the rank. Each operation is
 * mirrored on `companions` unless that is NULL. */
size_t ctlab_gauss(gf *rows, gf *companions, size_t count);

/* The same, to reduced echelon form. */
size_t ctlab_gauss_jordan(gf *rows, size_t count);

#endif
