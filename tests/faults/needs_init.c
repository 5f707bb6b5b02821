/* Until cipher_init has run, the function refuses. After that it indexes a table with the key. */
#include <stdint.h>
#include <string.h>

static const uint8_t sbox[256] = {0x63, 0x7c, 0x77, 0x7b, 0xf2, 0x6b, 0x6f, 0xc5};

static int ready;

void cipher_init(void) {
    ready = 1;
}

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    if (!ready) {
        out[0] = 0xff;
        return;
    }
    out[1] = sbox[secret[0]];
}
