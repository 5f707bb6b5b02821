/* One cell of an array holds a key byte, and a public index picks the cell that indexes a table. */
#include <stddef.h>
#include <stdint.h>
static volatile uint8_t table[256];
void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    volatile uint8_t slots[256];
    uint32_t acc = 0;
    for (size_t i = 0; i < 256; i++) {
        slots[i] = 0;
    }
    slots[0x17] = secret[0];
    for (size_t i = 0; i < 4000; i++) {
        acc = acc * 33 + secret[i % 32];
    }
    out[0] = (uint8_t)acc ^ table[slots[pub[0]]];
}
