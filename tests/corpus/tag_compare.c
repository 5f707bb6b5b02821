/* Compare a computed 32-byte tag with a received one. */
#include <stddef.h>
#include <stdint.h>

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    size_t i;
    for (i = 0; i < 32; i++) {
        if (secret[i] != pub[i]) {
            break;
        }
    }
    out[0] = (uint8_t)(i >> 5);
}
