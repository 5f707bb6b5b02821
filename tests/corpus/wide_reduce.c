/* Reduce a 64-bit word modulo 8380417. */
#include <stddef.h>
#include <stdint.h>

static uint32_t load32(const uint8_t *p) {
    return (uint32_t)p[0] | (uint32_t)p[1] << 8 | (uint32_t)p[2] << 16 | (uint32_t)p[3] << 24;
}

static void store32(uint8_t *p, uint32_t x) {
    for (size_t i = 0; i < 4; i++) {
        p[i] = (uint8_t)(x >> (8 * i));
    }
}

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    uint64_t x = load32(secret) | (uint64_t)load32(secret + 4) << 32;
    uint32_t r = (uint32_t)(x % 8380417u);
    (void)pub;
    store32(out, r);
}
