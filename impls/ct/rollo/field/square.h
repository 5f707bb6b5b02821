/* Squaring in K. It is linear: a zero goes after each bit, and the result is reduced. */
#ifndef CTLAB_SQUARE_H
#define CTLAB_SQUARE_H

#include "common/rollo/gf.h"

gf ctlab_gf_square(gf a);

#endif
