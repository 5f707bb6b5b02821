/* Command 0 stores a key byte; any other command indexes a table with it. */
#include <stdint.h>
#include <string.h>

static const uint8_t sbox[256] = {0x63, 0x7c, 0x77, 0x7b, 0xf2, 0x6b, 0x6f, 0xc5};

static uint8_t key;

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    if (pub[0] == 0) {
        key = secret[0];
    } else {
        out[0] = sbox[key ^ pub[1]];
    }
}
