/* The first call locks and fills the key schedule; every call indexes a table with it. */
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

static const uint8_t sbox[256] = {0x63, 0x7c, 0x77, 0x7b, 0xf2, 0x6b, 0x6f, 0xc5};

static uint8_t key[16];
static int ready;

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    if (!ready) {
        mlock(key, sizeof key);
        memcpy(key, secret, sizeof key);
        ready = 1;
    }
    for (int i = 0; i < 16; i++) {
        out[i] = sbox[key[i] ^ pub[i]];
    }
}
