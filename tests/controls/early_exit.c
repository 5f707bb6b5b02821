/* Leaks: the comparison stops at the first difference. */
#include <stdint.h>

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    for (int i = 0; i < 64; i++) {
        if (secret[i] != pub[i]) {
            return;
        }
        out[i] = 1;
    }
}
