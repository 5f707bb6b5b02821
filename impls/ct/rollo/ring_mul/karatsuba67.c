/* Karatsuba for m = 67, with two carry-less multiplications per coefficient product, not three.
 *
 * Bits 0..63 of two elements determine bits 0..63 of their product, and bits 3..66 determine bits
 * 70..132. So an operand is held as those two words and a product as its two ends, and both stay
 * 128 bits wide. The six bits between the ends follow from the same ring product modulo z^8 + 1,
 * whose coefficients are small enough to go four to a word. */
#include "common/avx2/intrinsics.h"
#include "common/rollo/ring_mul.h"
#include "ct/rollo/ring_mul/karatsuba67_residues.h"

_Static_assert(ROLLO_M == 67, "the split into overlapping words needs m = 67");

typedef block term;

INLINE term term_add(term a, term b) {
    return a ^ b;
}

/* The low half of the low words' product and the high half of the high words'. */
INLINE term term_product(gf a, gf b) {
    __m128i low = _mm_clmulepi64_si128((__m128i)a, (__m128i)b, 0x00);
    __m128i high = _mm_clmulepi64_si128((__m128i)a, (__m128i)b, 0x11);
    return (term)_mm_blend_epi32(low, high, 0xC);
}

#include "ct/rollo/ring_mul/karatsuba.h"

enum { QUADS = RING_QUARTER, PADDED = 4 * QUADS };

/* One word from each of four coefficients, in the order 0, 2, 1, 3 that unpacking gives. */
typedef uint64_t quad __attribute__((vector_size(32)));

typedef struct {
    quad low, high;
} quad_pair;

/* Two of the `count` blocks that remain, or zeros in place of those that do not. */
INLINE __m256i load_two(const block *in, ptrdiff_t count) {
    if (count >= 2) {
        return _mm256_loadu_si256((const __m256i *)in);
    }
    return _mm256_zextsi128_si256((__m128i)(count == 1 ? *in : GF_ZERO));
}

INLINE quad_pair load_quad(const block *in, ptrdiff_t count) {
    __m256i first = load_two(in, count), second = load_two(count > 2 ? in + 2 : in, count - 2);
    return (quad_pair){(quad)_mm256_unpacklo_epi64(first, second),
                       (quad)_mm256_unpackhi_epi64(first, second)};
}

INLINE void store_quad(block *out, quad low, quad high, size_t count) {
    __m256i two[2] = {_mm256_unpacklo_epi64((__m256i)low, (__m256i)high),
                      _mm256_unpackhi_epi64((__m256i)low, (__m256i)high)};
    UNROLL for (size_t i = 0; i < count; i += 2) {
        if (i + 1 < count) {
            _mm256_storeu_si256((__m256i *)(out + i), two[i / 2]);
        } else {
            out[i] = (block)_mm256_castsi256_si128(two[i / 2]);
        }
    }
}

/* The low byte of each word becomes its residue modulo z^8 + 1. */
INLINE quad sum_bytes(quad x) {
    x ^= x >> 32;
    x ^= x >> 16;
    return x ^ x >> 8;
}

/* Splits up to four elements into words, and returns their residues, 16 bits apart. */
INLINE block split_quad(block words[4], const gf *a, ptrdiff_t count) {
    const __m256i spread =
        _mm256_setr_epi8(0, -1, -1, -1, 8, -1, -1, -1, 0, -1, -1, -1, 8, -1, -1, -1, -1, -1, 0, -1,
                         -1, -1, 8, -1, -1, -1, 0, -1, -1, -1, 8, -1);
    quad_pair in = load_quad(a, count);
    store_quad(words, in.low, in.low >> 3 | in.high << 61, 4);
    __m256i residues = _mm256_shuffle_epi8((__m256i)sum_bytes(in.low ^ in.high), spread);
    return (block)(_mm256_castsi256_si128(residues) | _mm256_extracti128_si256(residues, 1));
}

static void split(block words[PADDED], block residues[QUADS], const gf a[ROLLO_N]) {
    for (size_t i = 0; i < QUADS - 1; i++) {
        residues[i] = split_quad(words + 4 * i, a + 4 * i, 4);
    }
    residues[QUADS - 1] = split_quad(words + PADDED - 4, a + PADDED - 4, ROLLO_N - (PADDED - 4));
}

/* x (f - z^67) / z^down, cut to a word. */
INLINE quad times_tail(quad x, unsigned down) {
    static const unsigned taps[] = {GF_TAPS};
    quad result = x >> down;
    UNROLL for (size_t i = 0; i < sizeof taps / sizeof *taps; i++) {
        result ^= taps[i] > down ? x << (taps[i] - down) : x >> (down - taps[i]);
    }
    return result;
}

/* Restores bits 64..69 of up to four coefficients, and reduces them modulo f. */
INLINE void join_quad(gf *out, const term ends[4], const uint32_t residues[4], size_t count) {
    quad_pair in = load_quad(ends, 4);
    __m128i in_order = _mm_shuffle_epi32(_mm_loadu_si128((const __m128i *)residues), 0xD8);
    quad known = in.low ^ in.high << 6 ^ in.high >> 58;
    quad gap = sum_bytes(known ^ (quad)_mm256_cvtepu32_epi64(in_order)) & 0x3F;

    /* The high word starts at z^70, so z^64 of its fold comes from its bit 61. Both folds of the
     * low word are done at once. */
    quad high = times_tail(in.high, 61);
    quad low = in.low ^ times_tail((gap ^ high) >> 3 ^ in.high << 3, 0);
    store_quad(out, low, (high ^ gap) & 7, count);
}

/* Each term holds seven residues, of which the last three overlap the next term. */
static void unpack_residues(uint32_t residues[2 * PADDED], const term packed[2 * QUADS - 1]) {
    const polynomial terms = {packed, 2 * QUADS - 1, sizeof *packed};
    const __m256i zero = _mm256_setzero_si256();
    EACH_VECTOR for (size_t i = 0; i < QUADS; i++) {
        ((lanes *)residues)[i] =
            (lanes)(_mm256_unpacklo_epi16((__m256i)shifted(terms, 0, i), zero) ^
                    _mm256_unpackhi_epi16((__m256i)shifted(terms, 1, i), zero));
    }
}

void ctlab_ring_mul(gf out[ROLLO_N], const gf a[ROLLO_N], const gf b[ROLLO_N]) {
    VECTOR_ALIGNED block a_words[PADDED], b_words[PADDED], a_residues[QUADS], b_residues[QUADS];
    VECTOR_ALIGNED term ends[2 * ROLLO_N - 1];
    VECTOR_ALIGNED uint32_t residues[2 * PADDED];
    split(a_words, a_residues, a);
    split(b_words, b_residues, b);

    ctlab_residue_product(ends, a_residues, b_residues);
    unpack_residues(residues, ends);
    ring_fold(residues, sizeof *residues);
    KARATSUBA(ROLLO_N)(ends, a_words, b_words);
    ring_fold(ends, sizeof *ends);

    size_t i = 0;
    for (; i < PADDED - 4; i += 4) {
        join_quad(out + i, ends + i, residues + i, 4);
    }
    join_quad(out + i, ends + i, residues + i, ROLLO_N - i);
}
