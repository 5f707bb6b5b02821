#ifndef CTLAB_SHA3_H
#define CTLAB_SHA3_H

#include <stddef.h>
#include <stdint.h>

enum { SHA3_512_BYTES = 64 };

/* SHA3-512 of FIPS 202. Only `size` affects its timing. */
void ctlab_sha3_512(uint8_t digest[SHA3_512_BYTES], const uint8_t *message, size_t size);

#endif
