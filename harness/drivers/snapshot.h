/* The memory of this process, for the symbolic engines. */
#ifndef CTLAB_SNAPSHOT_H
#define CTLAB_SNAPSHOT_H

#include "operation.h"

/* Writes the file `snapshot`, which holds the memory, and the text file `snapshot.index`. A line of
 * that is `NAME ADDRESS`, or `region START SIZE OFFSET WRITABLE ALLOCATORS`. Returns 0 on success.
 */
int ctlab_write_snapshot(ctlab_operation *entry);

#endif
