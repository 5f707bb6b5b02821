/* A preload under a secret condition. */
#include <stdint.h>
#include <string.h>

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    uint32_t k = secret[0], v = pub[0] + 1u, w = 0;
    __asm__ volatile("cmp %[k], #128\n\tit lo\n\tpldlo [%[p]]"
                     : [v] "+l"(v), [w] "+l"(w)
                     : [k] "l"(k), [p] "l"(pub), [o] "l"(out)
                     : "cc", "memory");
    out[8] = (uint8_t)(v + w);
}
