/* Wiping by the stack range rather than by the variable, which also catches spilled registers. */
#ifndef CTLAB_WIPE_H
#define CTLAB_WIPE_H

#include <stddef.h>

/* Zeroes at least `size` bytes of stack below the caller's frame, where its callees have been, and
 * the vector registers if the back end has any. */
void ctlab_wipe_stack(size_t size);

#endif
