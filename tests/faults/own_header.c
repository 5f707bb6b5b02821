#include "compiler.h" /* the user's include/compiler.h */
#include <stdint.h>
volatile uint8_t table[256];
void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
#ifdef SMALL_TARGET
    out[0] = table[secret[0]];
#else
    out[0] = secret[0] ^ pub[0];
#endif
}
