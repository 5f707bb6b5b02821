/* A conditional move, kept in a file of its own. */
#include <stdint.h>

void move_if(int16_t *r, int16_t v, uint16_t bit) {
    bit = -bit;
    *r ^= bit & (*r ^ v);
}
