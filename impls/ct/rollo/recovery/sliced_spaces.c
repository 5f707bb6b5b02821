/* Each row in turn takes its lowest set bit as pivot, and is added under masks to the later rows
 * that have that bit. A row is zero at its turn exactly when it depends on the earlier ones. */
#include "ct/rollo/recovery/sliced_spaces.h"
#include "common/mask.h"
#include "lanes.h"

enum { WORDS = GF_WORDS32, ROWS = CEIL_DIV(SLICED_MAX_ROWS, LANES) * LANES };

/* Word w of row k is words[w][k], so that a vector holds the same word of several rows. */
typedef struct {
    VECTOR_ALIGNED uint32_t words[WORDS][ROWS];
} matrix;

INLINE lanes *rows_at(matrix *a, size_t word, size_t row) {
    return (lanes *)&a->words[word][row];
}

/* Sets the rows from `first` on, and clears the rest of the last vector. */
static void load(matrix *a, size_t first, const gf *rows, size_t count) {
    for (size_t k = 0; k < count || (first + k) % LANES != 0; k++) {
        gf row = k < count ? rows[k] : GF_ZERO;
        UNROLL for (size_t w = 0; w < WORDS; w++) {
            a->words[w][first + k] = (uint32_t)(row[w / 2] >> (w % 2 * 32));
        }
    }
}

INLINE gf joined(const uint32_t words[4]) {
    return (gf){words[0] | (uint64_t)words[1] << 32, words[2] | (uint64_t)words[3] << 32};
}

INLINE gf row_at(const matrix *a, size_t k) {
    uint32_t words[4] = {0};
    UNROLL for (size_t w = 0; w < WORDS; w++) {
        words[w] = a->words[w][k];
    }
    return joined(words);
}

/* Takes the turn of row k, mirrored on `companions` unless that is NULL. The row cancels itself,
 * and its companion too unless the row was zero. Returns a mask: was it zero? */
INLINE uint32_t take_turn(matrix *a, matrix *companions, size_t k, size_t count) {
    lanes row[WORDS], companion[WORDS], pivot[WORDS], none_yet = ~lanes_of(0);
    uint32_t any = 0;
    UNROLL for (size_t w = 0; w < WORDS; w++) {
        any |= a->words[w][k];
        row[w] = lanes_of(a->words[w][k]);
        companion[w] = lanes_of(companions ? companions->words[w][k] : 0);
        pivot[w] = row[w] & -row[w] & none_yet;
        none_yet &= lanes_equal(row[w], lanes_of(0));
    }
    for (size_t j = k - k % LANES; j < count; j += LANES) {
        lanes hit = lanes_of(0);
        UNROLL for (size_t w = 0; w < WORDS; w++) {
            hit |= *rows_at(a, w, j) & pivot[w];
        }
        lanes miss = lanes_equal(hit, lanes_of(0));
        UNROLL for (size_t w = 0; w < WORDS; w++) {
            *rows_at(a, w, j) ^= row[w] & ~miss;
            if (companions) {
                *rows_at(companions, w, j) ^= companion[w] & ~miss;
            }
        }
    }
    return mask_equal(any, 0);
}

uint32_t ctlab_sliced_span(gf *basis, size_t capacity, const gf *rows, size_t count) {
    matrix a, kept;
    VECTOR_ALIGNED uint32_t earlier[ROWS] = {0};
    uint32_t rank = 0;
    load(&a, 0, rows, count);
    load(&kept, 0, rows, count);
    for (size_t k = 0; k < count; k++) {
        uint32_t dependent = take_turn(&a, NULL, k, count);
        earlier[k] = rank | dependent;
        rank += dependent + 1;
    }
    /* Element i is the independent row that has i such rows before it. */
    for (uint32_t i = 0; i < capacity; i++) {
        lanes sum[WORDS] = {0};
        for (size_t k = i - i % LANES; k < count; k += LANES) {
            lanes wanted = lanes_equal(*(lanes *)&earlier[k], lanes_of(i));
            UNROLL for (size_t w = 0; w < WORDS; w++) {
                sum[w] ^= *rows_at(&kept, w, k) & wanted;
            }
        }
        uint32_t words[4] = {0};
        UNROLL for (size_t w = 0; w < WORDS; w++) {
            words[w] = lanes_sum(sum[w]);
        }
        basis[i] = joined(words);
    }
    return rank;
}

/* Zassenhaus's algorithm on the rows of b, then those of a. Only the latter have companions, which
 * record what they hold of a. The companions that are left belong to the rows that vanished. */
uint32_t ctlab_sliced_intersect(gf *a, const gf *b, size_t count) {
    matrix rows, companions = {0};
    uint32_t dimension = 0;
    load(&rows, 0, b, count);
    load(&rows, count, a, count);
    load(&companions, count, a, count);
    for (size_t k = 0; k < count; k++) {
        take_turn(&rows, NULL, k, 2 * count);
    }
    for (size_t k = count; k < 2 * count; k++) {
        take_turn(&rows, &companions, k, 2 * count);
    }
    for (size_t k = 0; k < count; k++) {
        a[k] = row_at(&companions, count + k);
        dimension += (uint32_t)block_is_zero(a[k])[0] + 1;
    }
    return dimension;
}
