/* The one shape in which every analysis calls a subject. */
#ifndef CTLAB_OPERATION_H
#define CTLAB_OPERATION_H

#include <stddef.h>
#include <stdint.h>

typedef void ctlab_operation(uint8_t *out, const uint8_t *secret, const uint8_t *pub);

typedef struct {
    uint32_t out, secret, pub;
} ctlab_sizes;

/* A subject's adapter defines both tables, in the same order. The harness reads the sizes from the
 * object file. */
extern ctlab_operation *const ctlab_operations[];
extern const ctlab_sizes ctlab_operation_sizes[];

/* The subject's randomness comes from the loaded tape, and after that from a cheap stream that
 * starts at ctlab_stream. Both are secret. Where ctlab_random_source is set, it serves instead. */
void ctlab_load_tape(const uint8_t *tape, size_t length);
void ctlab_random(uint8_t *out, size_t length);
extern uint64_t ctlab_stream;
extern void (*ctlab_random_source)(uint8_t *out, size_t length);

#endif
