/* Fresh kernel randomness indexes a table. */
#include <stdint.h>
#include <string.h>
#include <sys/random.h>

static const uint8_t sbox[256] = {0x63, 0x7c, 0x77, 0x7b, 0xf2, 0x6b, 0x6f, 0xc5};

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    uint8_t r;
    if (getrandom(&r, 1, 0) == 1) {
        out[0] = sbox[r | 8] ^ secret[0];
    }
}
