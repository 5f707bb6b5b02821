/* The memory of this process, for the symbolic engine. */
#ifndef CTLAB_SNAPSHOT_H
#define CTLAB_SNAPSHOT_H

/* Writes the file `snapshot`, which holds the memory, and the text file `snapshot.index`. A line of
 * that is `NAME NUMBER`, or `region START SIZE OFFSET WRITABLE SYSTEM PATH`. `names` are those to
 * look up in libraries, each ended by a zero, and the last one empty. Returns 0 on success. */
int ctlab_write_snapshot(const char *names);

#endif
