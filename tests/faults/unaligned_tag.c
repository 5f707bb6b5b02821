/* Compare two tags: by words if both are aligned, and otherwise byte by byte. */
#include <stdint.h>

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    if ((((uintptr_t)secret | (uintptr_t)pub) & 3) == 0) {
        uint32_t diff = 0;
        for (int i = 0; i < 4; i++) {
            diff |= ((const uint32_t *)secret)[i] ^ ((const uint32_t *)pub)[i];
        }
        out[0] = diff == 0;
        return;
    }
    int i = 0;
    while (i < 16 && secret[i] == pub[i]) {
        i++;
    }
    out[0] = i == 16;
}
