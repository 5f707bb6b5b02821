/* Copy a decrypted block without its trailing padding. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    size_t pad = secret[63] & 63;
    (void)pub;
    memset(out, 0, 64);
    memcpy(out, secret, 63 - pad);
}
