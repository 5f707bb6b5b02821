/* AES-256 in counter mode, in constant time. Each back end has its own aes256.c. */
#ifndef CTLAB_AES256_H
#define CTLAB_AES256_H

#include <stdint.h>

enum { AES256_ROUNDS = 14, AES256_BATCH_BLOCKS = 4, AES256_BATCH_BYTES = 16 * AES256_BATCH_BLOCKS };

typedef struct {
    uint32_t words[4 * (AES256_ROUNDS + 1)];
} aes256_schedule;

void ctlab_aes256_schedule(aes256_schedule *schedule, const uint8_t key[32]);

/* Encrypts the blocks nonce || counter, nonce || counter + 1, ..., the counter being big-endian. */
void ctlab_aes256_ctr(uint8_t out[AES256_BATCH_BYTES], const aes256_schedule *schedule,
                      const uint32_t nonce[3], uint32_t counter);

#endif
