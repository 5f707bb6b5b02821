/* Turn a position into a 64-bit word with that one bit set. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    uint64_t pos = secret[0] & 63, word = 0, bit = 1;
    (void)pub;
    for (uint64_t k = 0; k < 64; k++, bit += bit) {
        uint64_t gap = pos - k;
        word |= bit & (((gap | (0 - gap)) >> 63) - 1);
    }
    memcpy(out, &word, sizeof word);
}
