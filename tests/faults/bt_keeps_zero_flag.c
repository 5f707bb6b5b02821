/* bt leaves ZF alone, so the jump tests the key comparison before it. */
#include <stdint.h>
#include <string.h>

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    uint32_t k, flags = 0;
    memcpy(&k, secret, 4);
    __asm__ volatile("cmp $0x1234, %1\n\tbts $3, %0\n\tjne 1f\n\tpause\n1:"
                     : "+r"(flags)
                     : "r"(k)
                     : "cc");
    out[0] = (uint8_t)flags;
}
