/* Raise a base to a 16-bit exponent modulo 2^32. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static uint32_t load32(const uint8_t *p) {
    return (uint32_t)p[0] | (uint32_t)p[1] << 8 | (uint32_t)p[2] << 16 | (uint32_t)p[3] << 24;
}

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    uint32_t e = secret[0] | (uint32_t)secret[1] << 8;
    uint32_t base = load32(pub) | 1, acc = 1;
    while (e != 0) {
        acc *= 1 + (base - 1) * (e & 1);
        base *= base;
        e >>= 1;
    }
    memcpy(out, &acc, sizeof acc);
}
