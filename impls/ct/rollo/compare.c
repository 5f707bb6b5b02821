/* Strict comparison: every byte counts, padding included. */
#include "api.h"
#include "common/mask.h"
#include "common/rollo/scheme.h"

uint32_t ctlab_ciphertexts_match(const uint8_t *received, const uint8_t *expected) {
    uint8_t difference = 0;
    for (size_t i = 0; i < CRYPTO_CIPHERTEXTBYTES; i++) {
        difference |= received[i] ^ expected[i];
    }
    return mask_equal(value_barrier(difference), 0);
}
