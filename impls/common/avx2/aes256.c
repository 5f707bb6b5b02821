/* AES-256 with AES-NI. */
#include "common/aes256.h"
#include "common/avx2/intrinsics.h"
#include "common/compiler.h"

/* Word i of the result is the XOR of words 0 to i. */
static __m128i running_sum(__m128i words) {
    words ^= _mm_slli_si128(words, 4);
    return words ^ _mm_slli_si128(words, 8);
}

/* When all four columns are equal ShiftRows does nothing, so AESENCLAST is SubWord plus a constant;
 * it is faster than AESKEYGENASSIST. */
void ctlab_aes256_schedule(aes256_schedule *schedule, const uint8_t key[32]) {
    __m128i *round_keys = (__m128i *)schedule->words;
    __m128i older = _mm_loadu_si128((const __m128i *)key);
    __m128i newer = _mm_loadu_si128((const __m128i *)(key + 16));
    _mm_storeu_si128(round_keys, older);
    _mm_storeu_si128(round_keys + 1, newer);
    UNROLL for (int round = 2; round <= AES256_ROUNDS; round++) {
        __m128i last_word = _mm_set1_epi32(round % 2 ? 0x0F0E0D0C : 0x0C0F0E0D);
        __m128i constant = _mm_set1_epi32(round % 2 ? 0 : 1 << (round / 2 - 1));
        __m128i next = _mm_aesenclast_si128(_mm_shuffle_epi8(newer, last_word), constant);
        next ^= running_sum(older);
        _mm_storeu_si128(round_keys + round, next);
        older = newer;
        newer = next;
    }
}

void ctlab_aes256_ctr(uint8_t out[AES256_BATCH_BYTES], const aes256_schedule *schedule,
                      const uint32_t nonce[3], uint32_t counter) {
    const __m128i *round_keys = (const __m128i *)schedule->words;
    __m128i state[AES256_BATCH_BLOCKS];
    UNROLL for (uint32_t i = 0; i < AES256_BATCH_BLOCKS; i++) {
        state[i] = _mm_setr_epi32((int)nonce[0], (int)nonce[1], (int)nonce[2],
                                  (int)__builtin_bswap32(counter + i));
        state[i] ^= _mm_loadu_si128(round_keys);
    }
    UNROLL for (int round = 1; round < AES256_ROUNDS; round++) {
        UNROLL for (int i = 0; i < AES256_BATCH_BLOCKS; i++) {
            state[i] = _mm_aesenc_si128(state[i], _mm_loadu_si128(round_keys + round));
        }
    }
    UNROLL for (int i = 0; i < AES256_BATCH_BLOCKS; i++) {
        state[i] = _mm_aesenclast_si128(state[i], _mm_loadu_si128(round_keys + AES256_ROUNDS));
        _mm_storeu_si128((__m128i *)out + i, state[i]);
    }
}
