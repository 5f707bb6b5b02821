/* Slot `recovery`: the error's support from the syndrome. */
#ifndef CTLAB_RECOVERY_H
#define CTLAB_RECOVERY_H

#include "common/rollo/gf.h"

/* Finds a space V that is the error's support if the ciphertext was honest, and returns dim V,
 * which is secret. If that is r, `support` is the canonical basis of V (see scheme.h); otherwise it
 * depends on the method. The syndrome is used as scratch. */
uint32_t ctlab_recover(gf support[ROLLO_R], gf syndrome[ROLLO_N], const gf key_support[ROLLO_D]);

#endif
