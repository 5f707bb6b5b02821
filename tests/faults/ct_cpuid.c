/* cpuid chooses between two constant-time routines. */
#include <cpuid.h>
#include <immintrin.h>
#include <stdint.h>
#include <string.h>

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    unsigned a, b, c, d;
    __cpuid(1, a, b, c, d);
    out[0] = c & bit_AES ? secret[0] ^ pub[0] : secret[0] + pub[0];
}
