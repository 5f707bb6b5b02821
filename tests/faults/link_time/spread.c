/* Turn each bit of a message into one of two coefficients. */
#include <stdint.h>

void move_if(int16_t *r, int16_t v, uint16_t bit);

void spread(int16_t *out, const uint8_t *message) {
    for (unsigned i = 0; i < 4; i++) {
        for (unsigned j = 0; j < 8; j++) {
            out[8 * i + j] = 0;
            move_if(out + 8 * i + j, 1665, message[i] >> j & 1);
        }
    }
}
