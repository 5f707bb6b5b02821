/* Expand 32 message bits to coefficients of 0 or 1665. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

__attribute__((noinline)) static void spread(int16_t *coeff, const uint8_t *msg) {
    for (size_t byte = 0; byte < 4; byte++) {
        for (size_t bit = 0; bit < 8; bit++) {
            int16_t all = (int16_t)(0 - ((msg[byte] >> bit) & 1));
            coeff[byte * 8 + bit] = all & 1665; // NOLINT(*-narrowing-conversions)
        }
    }
}

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    int16_t coeff[32];
    (void)pub;
    spread(coeff, secret);
    memcpy(out, coeff, sizeof coeff);
}
