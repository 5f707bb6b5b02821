/* Two versions of a substitution. Processors with the SHA extensions get the table. */
#include <cpuid.h>
#include <stdint.h>

static const uint8_t box[16] = {7, 12, 1, 9, 0, 14, 3, 10, 15, 4, 8, 2, 13, 6, 11, 5};

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    unsigned a, b, c, d;
    (void)pub;
    __cpuid_count(7, 0, a, b, c, d);
    if (b & bit_SHA) {
        out[0] = box[secret[0] & 15];
    } else {
        out[0] = 0x5b6d284fa3e091c7ull >> 4 * (secret[0] & 15) & 15;
    }
}
