/* What SUPERCOP gives to an implementation. Each of its headers that a folder lacks leads here. */
#ifndef CTLAB_SUPERCOP_H
#define CTLAB_SUPERCOP_H

#include <stdint.h>

#include "ctlab.h"

#define crypto_declassify ctlab_declassify

#define crypto_hash_sha256_BYTES 32
#define crypto_hash_sha384_BYTES 48
#define crypto_hash_sha512_BYTES 64
#define crypto_hash_sha3256_BYTES 32
#define crypto_hash_sha3512_BYTES 64
int crypto_hash_sha256(uint8_t *out, const uint8_t *in, unsigned long long length);
int crypto_hash_sha384(uint8_t *out, const uint8_t *in, unsigned long long length);
int crypto_hash_sha512(uint8_t *out, const uint8_t *in, unsigned long long length);
int crypto_hash_sha3256(uint8_t *out, const uint8_t *in, unsigned long long length);
int crypto_hash_sha3512(uint8_t *out, const uint8_t *in, unsigned long long length);

#define crypto_stream_aes256ctr_KEYBYTES 32
#define crypto_stream_aes256ctr_NONCEBYTES 16
int crypto_stream_aes256ctr(uint8_t *out, unsigned long long length, const uint8_t *nonce,
                            const uint8_t *key);

/* 0 if equal, otherwise -1. */
static inline int crypto_verify_32(const uint8_t *a, const uint8_t *b) {
    unsigned difference = 0;
    for (int i = 0; i < 32; i++) {
        difference |= a[i] ^ b[i];
    }
    __asm__("" : "+r"(difference));
    return (int)(((difference - 1) >> 8) & 1) - 1;
}

#endif
