/* Watches chosen instructions of a real call, to confirm that two secrets make them differ. */
#ifndef CTLAB_PROBE_H
#define CTLAB_PROBE_H

#include "operation.h"

enum { NO_REGISTER = 255 };

/* General registers are numbered as in ucontext_t. */
typedef struct {
    uint64_t address;
    int64_t displacement;
    uint32_t hits_left;
    uint8_t base, index, scale;
    uint8_t load_bytes; /* how much of the memory operand to record, at most 32 */
    uint8_t vectors[2]; /* which vector registers to record */
    uint8_t saved_byte; /* for our own use */
    uint8_t unused[5];
} probe;

typedef struct {
    uint64_t probe, next_address, registers[16], loaded[4], vectors[2][4];
} hit;

/* Makes the call, and writes a hit for each execution of a probed instruction to the file `hits`.
 * It changes code, and ends the process on any failure or after a few seconds: use it in a child.
 */
void ctlab_probe(probe *probes, size_t count, ctlab_operation *operation, uint8_t *out,
                 const uint8_t *secret, const uint8_t *pub);

#endif
