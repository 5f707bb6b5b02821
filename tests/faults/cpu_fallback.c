/* A carry-less product: one instruction where the processor has it, and a table elsewhere. */
#include <immintrin.h>
#include <stdint.h>

static const uint8_t times_three[16] = {0, 3, 6, 5, 12, 15, 10, 9, 24, 27, 30, 29, 20, 23, 18, 17};

__attribute__((target("pclmul"))) static uint8_t by_instruction(uint8_t x) {
    return (uint8_t)_mm_cvtsi128_si32(
        _mm_clmulepi64_si128(_mm_cvtsi32_si128(x & 15), _mm_cvtsi32_si128(3), 0));
}

static uint8_t by_table(uint8_t x) {
    return times_three[x & 15];
}

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    (void)pub;
    out[0] = __builtin_cpu_supports("pclmul") ? by_instruction(secret[0]) : by_table(secret[0]);
}
