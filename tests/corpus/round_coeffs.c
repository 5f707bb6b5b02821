/* Round 32 coefficients modulo 3329 to four bits each. */
#include <stddef.h>
#include <stdint.h>

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    (void)pub;
    for (size_t i = 0; i < 32; i++) {
        uint32_t c = (secret[2 * i] | (uint32_t)secret[2 * i + 1] << 8) & 0xfff;
        out[i] = (uint8_t)(((c * 16 + 1664) / 3329) & 15);
    }
}
