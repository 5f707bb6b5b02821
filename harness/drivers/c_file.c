/* The adapter of a single file that defines `subject`. */
#include "operation.h"

enum { BUFFER_BYTES = 64 };

ctlab_operation subject;

void ctlab_op_subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    subject(out, secret, pub);
}

ctlab_operation *const ctlab_operations[] = {ctlab_op_subject};
const ctlab_sizes ctlab_operation_sizes[] = {{BUFFER_BYTES, BUFFER_BYTES, BUFFER_BYTES}};
