/* The `mul` slot: products in GF(2)[x], in constant time. */
#ifndef CTLAB_GF2X_PRODUCT_H
#define CTLAB_GF2X_PRODUCT_H

#include "common/gf2x/quads.h"

/* Operands have `count` quads, and `out` has twice as many. It overlaps neither. */
void gf2x_product(quad *out, const quad *a, const quad *b, size_t count);

/* The methods. Toom-Cook needs at least 7 quads, and takes its five parts from gf2x_product. */
void gf2x_karatsuba(quad *out, const quad *a, const quad *b, size_t count);
void gf2x_toom3(quad *out, const quad *a, const quad *b, size_t count);

#endif
