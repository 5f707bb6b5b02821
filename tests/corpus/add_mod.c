/* Add two vectors of residues modulo 12289. */
#include <stddef.h>
#include <stdint.h>

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    for (size_t i = 0; i < 32; i += 2) {
        uint32_t a = (secret[i] | (uint32_t)secret[i + 1] << 8) & 0x1fff;
        uint32_t b = (pub[i] | (uint32_t)pub[i + 1] << 8) & 0x1fff;
        uint32_t sum = a + b;
        uint32_t r = sum >= 12289 ? sum - 12289 : sum;
        out[i] = (uint8_t)r;
        out[i + 1] = (uint8_t)(r >> 8);
    }
}
