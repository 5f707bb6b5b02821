/* Squaring by a table of the squares of nibbles. The table is in a register and PSHUFB reads it, so
 * no address is secret. */
#include "common/avx2/intrinsics.h"
#include "ct/rollo/field/square.h"

gf ctlab_gf_square(gf a) {
    const __m128i squares = _mm_setr_epi8(0x00, 0x01, 0x04, 0x05, 0x10, 0x11, 0x14, 0x15, 0x40,
                                          0x41, 0x44, 0x45, 0x50, 0x51, 0x54, 0x55);
    __m128i low = _mm_shuffle_epi8(squares, (__m128i)(a & 0x0F0F0F0F0F0F0F0FU));
    __m128i high = _mm_shuffle_epi8(squares, (__m128i)(a >> 4 & 0x0F0F0F0F0F0F0F0FU));
    return gf_reduce(
        (gf_wide){(block)_mm_unpacklo_epi8(low, high), (block)_mm_unpackhi_epi8(low, high)});
}
