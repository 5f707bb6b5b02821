/* Clean. */
#include <stdint.h>

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    for (int i = 0; i < 64; i++) {
        out[i] = secret[i] ^ pub[i];
    }
}
