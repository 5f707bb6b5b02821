/* An index is masked with the key and unmasked again. */
#include <stdint.h>
#include <string.h>

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    uint8_t i = 5 ^ (secret[0] & 63);
    __asm__("" : "+r"(i));
    out[0] = pub[i ^ (secret[0] & 63)];
}
