/* Division steps in recursive jumps. x^P + 1 is its own mirror image, so nothing is mirrored: after
 * N >= 2P - 1 steps x^N = u (x^P + 1) + v a, and the inverse is v / x^N. */
#include "common/gf2x/inverse.h"
#include "common/gf2x/product.h"
#include "ct/gf2x/divsteps.h"

enum { STEP_QUADS = CEIL_DIV(2 * P - 1, 256) };
/* Sets of matrix entries, with a bit for each. */
enum { TOP_RIGHT = 2, TOP_ROW = 3, ALL_ENTRIES = 15 };

/* sum += a b, for operands of any lengths: the longer is cut into pieces as long as the shorter. */
static void add_product(quad *sum, const quad *a, size_t a_count, const quad *b, size_t b_count) {
    if (a_count > b_count) {
        add_product(sum, b, b_count, a, a_count);
    } else if (a_count > 0) {
        ALIGNED quad part[2 * a_count];
        size_t done = 0;
        for (; done + a_count <= b_count; done += a_count) {
            gf2x_product(part, a, b + done, a_count);
            quads_add(sum + done, part, 2 * a_count);
        }
        add_product(sum + done, b + done, b_count - done, a, a_count);
    }
}

/* The next `wanted` quads of f and g, after a jump of `count` quads of steps. */
static void advance(quad *next, size_t wanted, const quad *matrix, size_t count, const quad *f,
                    const quad *g, size_t length) {
    ALIGNED quad sum[count + length];
    for (size_t row = 0; row < 2; row++) {
        quads_clear(sum, count + length);
        add_product(sum, matrix + 2 * row * count, count, f, length);
        add_product(sum, matrix + (2 * row + 1) * count, count, g, length);
        if (row == 0) {
            quads_times_x(sum + count - 1, wanted + 1);
        }
        __builtin_memcpy(next + row * wanted, sum + count, wanted * sizeof(quad));
    }
}

/* The chosen entries of the matrix of 256 * count steps. f and g have `length` <= count quads. */
static uint64_t jump(quad *matrix, unsigned entries, size_t count, uint64_t minus_delta,
                     const quad *f, const quad *g, size_t length) {
    if (count < 2) {
        return quad_steps(matrix, minus_delta, f, g);
    }
    size_t late = count / 2, early = count - late, left = MIN(length, late);
    ALIGNED quad first[4 * early], second[4 * late], next[2 * left];
    minus_delta = jump(first, ALL_ENTRIES, early, minus_delta, f, g, MIN(length, early));
    advance(next, left, first, early, f, g, length);
    unsigned rows = entries <= TOP_ROW ? TOP_ROW : ALL_ENTRIES;
    minus_delta = jump(second, rows, late, minus_delta, next, next + left, left);

    for (size_t entry = 0; entry < 4; entry++) {
        if (entries >> entry & 1) {
            quad *out = matrix + entry * count;
            const quad *row = second + entry / 2 * 2 * late, *column = first + entry % 2 * early;
            quads_clear(out, count);
            add_product(out, row, late, column, early);
            quads_times_x(out, count);
            add_product(out, row + late, late, column + 2 * early, early);
        }
    }
    return minus_delta;
}

/* The 64 bits of v from this one on, with zeros outside it. */
static uint64_t word_at(const uint64_t *v, ptrdiff_t bit) {
    ptrdiff_t index = (bit + 64 * (ptrdiff_t)WORDS) / 64 - WORDS, shift = bit - 64 * index;
    uint64_t low = index >= 0 && index < 4 * STEP_QUADS ? v[index] : 0;
    uint64_t high = index >= -1 && index + 1 < 4 * STEP_QUADS ? v[index + 1] : 0;
    return low >> shift | high << 1 << (63 - shift);
}

void poly_invert(poly *out, const poly *a) {
    enum { STEPS = 256 * STEP_QUADS };
    poly modulus = {{1}};
    modulus.words[P / 64] |= (uint64_t)1 << P % 64;
    ALIGNED quad matrix[4 * STEP_QUADS];
    jump(matrix, TOP_RIGHT, STEP_QUADS, UINT64_MAX, modulus.quads, a->quads, QUADS);

    *out = (poly){0};
    for (ptrdiff_t start = (STEPS - 1) % P - P; start < STEPS; start += P) {
        for (ptrdiff_t i = 0; i < WORDS; i++) {
            out->words[i] ^= word_at((const uint64_t *)(matrix + STEP_QUADS), start + 64 * i);
        }
    }
    poly_trim(out);
}
