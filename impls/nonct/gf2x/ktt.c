/* Kobayashi, Takagi and Takagi: 63 steps on the top words, then one matrix product (Algorithm 3 of
 * Barenghi and Pelosi; line 8 lowers degR, and the result is always U). */
#include "common/gf2x/inverse.h"
#include "common/gf2x/pairs.h"

/* Two polynomials, whose words outside [low, high) are zero. */
typedef struct {
    block *pairs;
    size_t low, high;
} window;

static int is_zero(block pair) {
    return !(pair[0] | pair[1]);
}

static void narrow(window *w) {
    while (is_zero(w->pairs[w->low])) {
        w->low++;
    }
    while (is_zero(w->pairs[w->high - 1])) {
        w->high--;
    }
}

static void transform(window *w, const block rows[2]) {
    w->pairs[w->high] = pairs_transform(w->pairs + w->low, w->high - w->low, rows[0], rows[1]);
    w->high++;
    narrow(w);
}

/* Multiplies the first of the two by x^64. */
static void raise_first(window *w) {
    for (size_t i = w->high++; i > w->low; i--) {
        w->pairs[i][0] = w->pairs[i - 1][0];
    }
    w->pairs[w->low][0] = 0;
    narrow(w);
}

static void top_word_steps(block rows[2], block tops, int *degree_r, int *degree_s) {
    uint64_t c = tops[0], d = tops[1];
    block first = {1, 0}, second = {0, 1};
    int r = *degree_r, s = *degree_s;
    for (int step = 1; step < 64 && r > 0; step++) {
        if (c >> 63 == 0) {
            c <<= 1, first <<= 1, r--;
            continue;
        }
        uint64_t cancel = 0 - (d >> 63), lowered = (d ^ (c & cancel)) << 1;
        block row = (second ^ (first & cancel)) << 1;
        if (r == s) {
            d = c, second = first;
            c = lowered, first = row, r--;
        } else {
            d = lowered, second = row, s--;
        }
    }
    rows[0] = first, rows[1] = second;
    *degree_r = r, *degree_s = s;
}

void poly_invert(poly *out, const poly *a) {
    block rs[WORDS + 1] = {{0, 1}}, uv[2 * WORDS + 2] = {{2, 0}}, rows[2];
    for (size_t i = 0; i < WORDS; i++) {
        rs[i][0] = a->words[i];
    }
    rs[P / 64][1] |= (uint64_t)1 << P % 64;
    window remainders = {rs, 0, WORDS}, factors = {uv, 0, 1};

    for (int degree_r = 64 * WORDS - 1, degree_s = degree_r; degree_r > 0;) {
        if (rs[WORDS - 1][0] == 0) {
            raise_first(&remainders);
            raise_first(&factors);
            degree_r -= 64;
        } else {
            top_word_steps(rows, rs[WORDS - 1], &degree_r, &degree_s);
            transform(&remainders, rows);
            transform(&factors, rows);
        }
    }
    for (size_t i = 0; i < WORDS; i++) {
        out->words[i] = uv[WORDS + i][0];
    }
    poly_trim(out);
}
