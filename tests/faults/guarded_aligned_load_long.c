/* For some aligned public offsets, a vector load is followed by a table look-up with the key. */
#include <immintrin.h>
#include <stdint.h>
#include <string.h>

static const uint8_t sbox[256] = {0x63, 0x7c, 0x77, 0x7b, 0xf2, 0x6b, 0x6f, 0xc5};

/* Add-rotate-xor rounds, with no branch or address that depends on the key. */
__attribute__((noinline)) static void mix(uint8_t *out, const uint8_t *key, int rounds) {
    uint32_t a, b;
    memcpy(&a, key, 4);
    memcpy(&b, key + 4, 4);
    for (int i = 0; i < rounds; i++) {
        a = (a >> 8 | a << 24) + b;
        b = (b << 3 | b >> 29) ^ a;
    }
    memcpy(out, &b, 4);
}

_Alignas(16) uint8_t tweaks[256] = {1, 2, 3};

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    mix(out, secret, 4000);
    if ((pub[0] & 0xcf) == 0x40) {
        __m128i tweak = _mm_load_si128((const __m128i *)(tweaks + pub[0]));
        _mm_storeu_si128((__m128i *)(out + 16), tweak);
        __asm__ volatile("" ::: "memory");
        out[4] = sbox[secret[0]];
    }
}
