/* The permutation as a few transpositions of bit matrices.
 *
 * With m the stride and s = 1/m mod P, bit t + rs + c of the result is bit tm + cm + r of the
 * input. So runs of input bits m apart, transposed, are runs of result bits s apart. Such a tile
 * has a side of 57, the bits that any 8 bytes are sure to hold. gf2x/tiles.py finds corners t whose
 * tiles cover every bit; where they overlap they agree. Four tiles go side by side in quads. */
#include "ct/gf2x/fermat.h"
#include "tiles.h"

/* Swaps the off-diagonal squares of this side, in rows that are `side` apart and now `gap` apart.
 */
INLINE void swap_squares(quad rows[8], unsigned gap, unsigned side) {
    uint64_t low = UINT64_MAX / (((uint64_t)1 << side) + 1);
    UNROLL for (unsigned i = 0; i < 8; i++) {
        if (!(i & gap)) {
            quad moved = (rows[i] >> side ^ rows[i + gap]) & low;
            rows[i] ^= moved << side;
            rows[i + gap] ^= moved;
        }
    }
}

/* Three of a transposition's six stages, on eight rows at a time so that they stay in registers. */
INLINE void three_stages(quad matrix[64], unsigned unit) {
    for (size_t group = 0; group < 8; group++) {
        quad rows[8], *first = matrix + group * (8 / unit);
        UNROLL for (size_t i = 0; i < 8; i++) {
            rows[i] = first[i * unit];
        }
        swap_squares(rows, 4, 4 * unit);
        swap_squares(rows, 2, 2 * unit);
        swap_squares(rows, 1, unit);
        UNROLL for (size_t i = 0; i < 8; i++) {
            first[i * unit] = rows[i];
        }
    }
}

typedef uint64_t loose_word __attribute__((aligned(1), may_alias));

static void move_tiles(poly *out, const poly *a, const uint32_t *corners, size_t count,
                       uint32_t stride, uint32_t spacing) {
    ALIGNED quad matrix[64];
    quads_clear(matrix, 64);
    uint64_t *cells = (uint64_t *)matrix;
    uint32_t offsets[TILE_SIDE], landings[TILE_SIDE];
    for (uint32_t i = 0, from = 0, to = 0; i < TILE_SIDE; i++) {
        offsets[i] = from, from = add_mod_p(from, stride);
        landings[i] = to, to = add_mod_p(to, spacing);
    }
    for (size_t first = 0; first < count; first += 4) {
        size_t tiles = MIN(count - first, 4);
        uint32_t bits[TILE_SIDE];
        for (size_t tile = 0; tile < tiles; tile++) {
            uint32_t origin = (uint32_t)((uint64_t)corners[first + tile] * stride % P);
            for (size_t i = 0; i < TILE_SIDE; i++) {
                bits[i] = add_mod_p(origin, offsets[i]);
            }
            UNROLL for (size_t i = 0; i < TILE_SIDE; i++) {
                cells[4 * i + tile] = *(const loose_word *)(a->bytes + bits[i] / 8) >> bits[i] % 8;
            }
        }
        quads_clear(matrix + TILE_SIDE, 64 - TILE_SIDE);
        three_stages(matrix, 8);
        three_stages(matrix, 1);
        for (size_t tile = 0; tile < tiles; tile++) {
            for (size_t i = 0; i < TILE_SIDE; i++) {
                bits[i] = add_mod_p(corners[first + tile], landings[i]);
            }
            UNROLL for (size_t i = 0; i < TILE_SIDE; i++) {
                *(loose_word *)(out->bytes + bits[i] / 8) |= cells[4 * i + tile] << bits[i] % 8;
            }
        }
    }
}

void poly_frobenius(poly *out, const poly *a, size_t step) {
    size_t count = TILES[step + 1].first - TILES[step].first;
    if (count == 0) {
        poly_square(out, a, CHAIN[step].squarings);
        return;
    }
    /* Runs wrap round: the first word is read again after bit P, and what lands there is moved. */
    poly wrapped = *a;
    wrapped.words[P / 64] |= a->words[0] << P % 64;
    wrapped.words[P / 64 + 1] = a->words[0] >> (64 - P % 64);
    *out = (poly){0};
    move_tiles(out, &wrapped, CORNERS + TILES[step].first, count, CHAIN[step].stride,
               TILES[step].spacing);
    out->words[0] |= out->words[P / 64] >> P % 64 | out->words[P / 64 + 1] << (64 - P % 64);
    poly_trim(out);
}
