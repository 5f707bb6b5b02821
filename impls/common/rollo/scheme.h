/* ROLLO-I in terms of the slots. Each profile's kem.c wraps it in the NIST interface. */
#ifndef CTLAB_SCHEME_H
#define CTLAB_SCHEME_H

#include "common/rollo/gf.h"

enum { KEM_OK = 0, KEM_UNDECODABLE = 1, KEM_NO_RANDOMNESS = -1 };

/* These return KEM_OK, or KEM_NO_RANDOMNESS with both outputs zeroed. */
int ctlab_rollo_keygen(uint8_t *pk, uint8_t *sk);
int ctlab_rollo_encaps(uint8_t *ct, uint8_t *ss, const uint8_t *pk);

/* Hashes whatever was recovered, and returns its dimension. That is secret, and r on success. */
uint32_t ctlab_rollo_decaps(uint8_t *ss, const uint8_t *ct, const uint8_t *sk);

/* Supplied by the profile. Turns r independent elements into the canonical basis of their span:
 * by falling degree, with each leading bit clear in all the others. */
void ctlab_canonicalise(gf support[ROLLO_R]);

#endif
