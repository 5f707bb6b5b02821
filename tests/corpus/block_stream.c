/* Encrypt the whole blocks of a message with a repeating pad. */
#include <stddef.h>
#include <stdint.h>

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    uint32_t length = pub[0] & 31;
    uint32_t block = (pub[1] & 7) + 1u;
    uint32_t whole = length / block * block;
    for (uint32_t i = 0; i < whole; i++) {
        if (pub[2] & 1) {
            out[i] = pub[32 + i] ^ secret[i % block];
        } else {
            out[i] = (uint8_t)(pub[32 + i] + secret[i % block]);
        }
    }
}
