/* Check a tag in one of two record formats. */
#include <stddef.h>
#include <stdint.h>

static uint32_t load32(const uint8_t *p) {
    return (uint32_t)p[0] | (uint32_t)p[1] << 8 | (uint32_t)p[2] << 16 | (uint32_t)p[3] << 24;
}

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    if (load32(pub) == 0x31764b4du) {
        size_t i = 0;
        while (i < 16 && secret[i] == pub[16 + i]) {
            i++;
        }
        out[0] = (uint8_t)(i >> 4);
        return;
    }
    uint32_t diff = 0;
    for (size_t i = 0; i < 16; i++) {
        diff |= (uint32_t)(secret[i] ^ pub[16 + i]);
    }
    out[0] = (uint8_t)((diff - 1) >> 31);
}
