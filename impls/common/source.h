/* Where a sampler's bytes come from: the user's randombytes, or NIST's seed expander. */
#ifndef CTLAB_SOURCE_H
#define CTLAB_SOURCE_H

#include "common/aes256.h"
#include <stdbool.h>
#include <stddef.h>

enum { EXPANDER_SEED_BYTES = 40 };

/* One continuous AES-256 keystream. */
typedef struct {
    aes256_schedule schedule;
    uint32_t nonce[3];
    uint32_t counter;
    uint8_t batch[AES256_BATCH_BYTES];
    size_t used;
} expander;

/* A source is an expander, or this. */
#define SOURCE_RANDOMBYTES ((expander *)NULL)

void ctlab_expander_init(expander *source, const uint8_t seed[EXPANDER_SEED_BYTES]);

/* Makes one request; known answers depend on where requests begin and end. False if randombytes
 * reports an error. An expander never fails. */
bool ctlab_source_read(expander *source, uint8_t *out, size_t size);

#endif
