#include "common/source.h"
#include "common/compiler.h"
#include <string.h>

int randombytes(unsigned char *out, unsigned long long size);

void ctlab_expander_init(expander *source, const uint8_t seed[EXPANDER_SEED_BYTES]) {
    ctlab_aes256_schedule(&source->schedule, seed);
    memcpy(source->nonce, seed + 32, 8);
    source->nonce[2] = UINT32_MAX;
    source->counter = 0;
    source->used = sizeof source->batch;
}

bool ctlab_source_read(expander *source, uint8_t *out, size_t size) {
    if (source == SOURCE_RANDOMBYTES) {
        return randombytes(out, size) == 0;
    }
    while (size > 0) {
        if (source->used == sizeof source->batch) {
            ctlab_aes256_ctr(source->batch, &source->schedule, source->nonce, source->counter);
            source->counter += AES256_BATCH_BLOCKS;
            source->used = 0;
        }
        size_t part = MIN(size, sizeof source->batch - source->used);
        memcpy(out, source->batch + source->used, part);
        source->used += part;
        out += part;
        size -= part;
    }
    return true;
}
