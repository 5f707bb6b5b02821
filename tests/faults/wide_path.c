/* Two versions of a substitution. Processors with AVX-512 get a gather. */
#include <immintrin.h>
#include <stdint.h>

static const int box[16] = {7, 12, 1, 9, 0, 14, 3, 10, 15, 4, 8, 2, 13, 6, 11, 5};

__attribute__((target("avx512f"))) static void wide(uint8_t *out, const uint8_t *in) {
    __m512i i = _mm512_and_si512(_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)in)),
                                 _mm512_set1_epi32(15));
    _mm_storeu_si128((void *)out, _mm512_cvtepi32_epi8(_mm512_i32gather_epi32(i, box, 4)));
}

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    (void)pub;
    if (__builtin_cpu_supports("avx512f")) {
        wide(out, secret);
    } else {
        for (int i = 0; i < 16; i++) {
            out[i] = 0x5b6d284fa3e091c7ull >> 4 * (secret[i] & 15) & 15;
        }
    }
}
