/* Fetch one of sixteen four-byte window entries. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static uint32_t load32(const uint8_t *p) {
    return (uint32_t)p[0] | (uint32_t)p[1] << 8 | (uint32_t)p[2] << 16 | (uint32_t)p[3] << 24;
}

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    uint32_t want = secret[0] & 15, acc = 0;
    for (uint32_t i = 0; i < 16; i++) {
        volatile uint32_t hit = 0 - (((i ^ want) - 1) >> 31);
        acc |= load32(pub + 4 * i) & hit;
    }
    memcpy(out, &acc, sizeof acc);
}
