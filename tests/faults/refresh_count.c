/* Mask a word with a factor that is worked out again from the key on every 32nd use. */
#include <stdint.h>
#include <string.h>

static uint32_t factor = 3, uses;

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    uint32_t key, x;
    memcpy(&key, secret, 4);
    memcpy(&x, pub, 4);
    if (++uses % 32 == 0) {
        for (uint32_t e = key; e; e >>= 1) {
            factor = factor * factor + 2;
        }
    }
    x = x * factor + key;
    memcpy(out, &x, 4);
}
