/* One 32-bit key value takes a branch. */
#include <stdint.h>
#include <string.h>

/* Add-rotate-xor rounds, with no branch or address that depends on the key. */
__attribute__((noinline)) static void mix(uint8_t *out, const uint8_t *key, int rounds) {
    uint32_t a, b;
    memcpy(&a, key, 4);
    memcpy(&b, key + 4, 4);
    for (int i = 0; i < rounds; i++) {
        a = (a >> 8 | a << 24) + b;
        b = (b << 3 | b >> 29) ^ a;
    }
    memcpy(out, &b, 4);
}

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    mix(out, secret, 4000);
    uint32_t k;
    memcpy(&k, secret, 4);
    if (k == 0xdeadbeef) {
        mix(out + 4, pub, 3);
    }
}
