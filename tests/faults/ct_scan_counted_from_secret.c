/* A table is read in full, and one entry is kept under a mask. */
#include <stdint.h>
#include <string.h>

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    uint8_t v = 0;
    for (uint64_t i = 0; i < 16; i++) {
        uint64_t d = i - secret[0];
        v |= pub[4 * i] & (uint8_t)(((d | (0 - d)) >> 63) - 1);
    }
    out[0] = v;
}
