/* Pick one of two keys according to a ciphertext comparison. */
#include <stddef.h>
#include <stdint.h>

static uint32_t opaque(uint32_t x) {
    __asm__ volatile("" : "+r"(x));
    return x;
}

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    uint32_t diff = 0;
    for (size_t i = 0; i < 32; i++) {
        diff |= (uint32_t)(secret[i] ^ pub[i]);
    }
    uint32_t same = opaque(0 - (opaque(diff - 1) >> 31));
    for (size_t i = 0; i < 16; i++) {
        out[i] = (uint8_t)((secret[32 + i] & same) | (secret[48 + i] & ~same));
    }
}
