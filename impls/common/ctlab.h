/* What code under test may tell ctlab's checkers. */
#ifndef CTLAB_H
#define CTLAB_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Declares `size` bytes public although they derive from a secret. It does nothing unless a checker
 * replaces it. Pass an object that is not const, so that the compiler reads it again afterwards. */
void ctlab_declassify(const void *data, size_t size);

#ifdef __cplusplus
}
#endif

#endif
