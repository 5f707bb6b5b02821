/* The subject's own start-up: its ifunc resolvers, then its constructors. A constructor may choose
 * code by the processor, or draw a key, so the engines run it as they do an operation. */
#ifndef CTLAB_START_UP_H
#define CTLAB_START_UP_H

#include <stddef.h>

/* Call it before any constructor has run. It runs those of the system's libraries, and puts the
 * rest off. */
void ctlab_put_off_start_up(int argc, char **argv, char **environment);

void ctlab_start_up(void);

/* Where the result of each resolver goes, from 0; and then NULL. */
const void *ctlab_resolved(size_t index);

/* Whether this file is part of the C library or the compiler's. */
int ctlab_is_system_library(const char *path);

#endif
