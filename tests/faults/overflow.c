/* The loop writes one byte past the 64 of out. */
#include <stdint.h>
void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    for (int i = 0; i < 65; i++) {
        out[i] = secret[i & 63];
    }
}
