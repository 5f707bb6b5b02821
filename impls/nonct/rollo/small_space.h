/* Spaces in little memory and with no heap, for the microcontroller forms of support recovery.
 *
 * A basis is *triangular* if no member has the leading bit of an earlier one. Appending keeps it
 * so, and any prefix of it is triangular too. */
#ifndef CTLAB_SMALL_SPACE_H
#define CTLAB_SMALL_SPACE_H

#include "common/rollo/gf.h"

/* The dimension of the product space. */
enum { FULL_SYNDROME = ROLLO_R * ROLLO_D };

/* Makes independent elements triangular. */
void ctlab_triangulate(gf *basis, size_t dimension);

/* quotients = basis / divisor, in an array of its own. */
void ctlab_divide_space(gf *quotients, const gf *basis, size_t dimension, gf divisor);

/* Keeps those elements v of `space` for which v, or factor v, lies in the triangular `target`.
 * Returns the new dimension. This is Zassenhaus's algorithm with its first block already done. */
size_t ctlab_keep_inside(gf *space, size_t dimension, const gf *factor, const gf *target,
                         size_t target_dimension);

/* Adds F w for each of the elements w to a triangular basis, and returns the new dimension. It
 * stops once that passes FULL_SYNDROME. */
size_t ctlab_add_products(gf syndrome[ROLLO_N], size_t dimension, const gf *elements, size_t count,
                          const gf key_support[ROLLO_D]);

/* The submission's intersections of the spaces S / F_i, with its early stop, and its result. */
uint32_t ctlab_intersect_quotients(gf support[ROLLO_R], const gf *syndrome, size_t dimension,
                                   const gf key_support[ROLLO_D]);

#endif
