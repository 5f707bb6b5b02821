/* ROLLO in terms of the slots. scheme.c has what the families share, rollo_i.c or rollo_ii.c makes
 * a KEM of it, and each profile's kem.c wraps that in the NIST interface. */
#ifndef CTLAB_SCHEME_H
#define CTLAB_SCHEME_H

#include "common/rollo/gf.h"

enum { KEM_OK = 0, KEM_REJECTED = ROLLO_REJECTED, KEM_NO_RANDOMNESS = -1 };

/* Zeroes the bytes unless the mask is set. */
INLINE void mask_bytes(uint8_t *bytes, size_t size, uint32_t mask) {
    for (size_t i = 0; i < size; i++) {
        bytes[i] &= (uint8_t)mask;
    }
}

/* These return KEM_OK, or KEM_NO_RANDOMNESS with both outputs zeroed. */
int ctlab_rollo_keygen(uint8_t *pk, uint8_t *sk);
int ctlab_rollo_encaps(uint8_t *ct, uint8_t *ss, const uint8_t *pk);

/* Returns a secret mask: is the ciphertext accepted? If not, `ss` is what the submission writes. */
uint32_t ctlab_rollo_decaps(uint8_t *ss, const uint8_t *ct, const uint8_t *sk);

/* Packs e1 + e2 h into `c`, which stays secret, and hashes the support, using it as scratch. */
void ctlab_rollo_encrypt(uint8_t *c, uint8_t *hash, gf support[ROLLO_R],
                         const gf errors[2 * ROLLO_N], const uint8_t *pk);

/* Hashes whatever support it recovers from `c`, and returns its dimension. That is secret, and r on
 * success. The hash of the zero space is all zeros. */
uint32_t ctlab_rollo_decrypt(uint8_t *hash, const uint8_t *c, const uint8_t *sk);

/* Supplied by the profile. Turns r independent elements into the canonical basis of their span:
 * by falling degree, with each leading bit clear in all the others. */
void ctlab_canonicalise(gf support[ROLLO_R]);

/* Supplied by the profile, for ROLLO-II. A mask: does the ciphertext equal its re-encryption? */
uint32_t ctlab_ciphertexts_match(const uint8_t *received, const uint8_t *expected);

#endif
