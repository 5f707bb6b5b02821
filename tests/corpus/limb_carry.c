/* Add one limb to a two-limb number, folding the top residue. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static uint32_t load32(const uint8_t *p) {
    return (uint32_t)p[0] | (uint32_t)p[1] << 8 | (uint32_t)p[2] << 16 | (uint32_t)p[3] << 24;
}

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    volatile uint32_t high = load32(secret + 4);
    uint32_t low = load32(secret) + load32(pub);
    if (low == 0xfffffffbu) {
        low = 0;
        high = high + 1;
    }
    uint32_t r[2] = {low, high};
    memcpy(out, r, sizeof r);
}
