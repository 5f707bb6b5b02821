/* Bounds x % d, which a compiler computes as x - d * (x * reciprocal >> shift).
 *
 * No diagram of a wide product is small, so the sum is bounded over the reals instead: each step is
 * a multiple of x, plus an error within bounds. That covers every variant of the trick. */
#include "algebra.h"

typedef __float128 real; /* with 113 bits, it holds these fractions exactly or nearly so */

/* The word is slope * x + e, for some e from `low` to `high`, modulo 2^width. */
typedef struct {
    real slope, low, high;
    unsigned width;
} line;

typedef struct {
    terms *terms;
    word x;
    range bounds;
    unsigned visits;
} fitting;

enum { MOST_VISITS = 40, DEEPEST_PRODUCT = 5 };

static real power_of_two(unsigned exponent) {
    return (real)((unsigned __int128)1 << exponent);
}

static line scaled(line a, real factor) {
    return (line){a.slope * factor, (factor < 0 ? a.high : a.low) * factor,
                  (factor < 0 ? a.low : a.high) * factor, a.width};
}

/* The whole numbers that the line allows, if none of them wraps round. */
static bool evaluate(const fitting *f, line a, range *out) {
    real margin = 1 / power_of_two(40);
    real low = a.low + a.slope * (real)(a.slope < 0 ? f->bounds.high : f->bounds.low) - margin;
    real high = a.high + a.slope * (real)(a.slope < 0 ? f->bounds.low : f->bounds.high);
    if (low <= -1 || high < 0 || high >= power_of_two(a.width)) {
        return false;
    }
    *out = (range){low < 0 ? 0 : (uint64_t)low, (uint64_t)high};
    return true;
}

static bool fit(fitting *f, word a, line *out);

static bool fit_exactly(fitting *f, word a, line *out) {
    range bounds;
    return fit(f, a, out) && evaluate(f, *out, &bounds);
}

static line rounded_down(line a, unsigned shift) {
    a = scaled(a, 1 / power_of_two(shift));
    a.low -= 1 - 1 / power_of_two(shift);
    a.width = 64;
    return a;
}

static bool fit_with_constant(fitting *f, const node *n, uint64_t constant, line *out) {
    unsigned low_zeros = constant ? (unsigned)__builtin_ctzll(constant) : 0;
    unsigned kept = (unsigned)__builtin_popcountll(downwards(constant));
    bool divides = n->opcode == SHIFT_RIGHT || n->opcode == MULTIPLY_HIGH || n->opcode == QUOTIENT;
    bool clears_low_bits = n->opcode == AND && low_zeros;
    if (!(divides || clears_low_bits ? fit_exactly : fit)(f, n->operands[0], out)) {
        return false;
    }
    switch (n->opcode) {
    case MULTIPLY: { /* modulo 2^width, the factor may be taken as signed or not */
        real factor = (real)as_signed(constant, n->width);
        *out = scaled(*out, factor < 0 && factor > -65536 ? factor : (real)constant);
        return true;
    }
    case MULTIPLY_HIGH:
        *out = rounded_down(scaled(*out, (real)constant), n->width);
        return true;
    case QUOTIENT: /* with half a step to spare, since the reciprocal is rounded */
        if (constant == 0 || constant >> 32) {
            return false;
        }
        *out = scaled(*out, 1 / (real)constant);
        out->low -= 1 - 1 / (2 * (real)constant);
        out->high += 1 / (2 * (real)constant);
        out->width = 64;
        return true;
    case SHIFT_LEFT:
        *out = scaled(*out, power_of_two(constant % 64));
        return constant < 64;
    case SHIFT_RIGHT:
        *out = rounded_down(*out, constant % 64);
        return constant < 64;
    case AND:
        *out =
            clears_low_bits ? scaled(rounded_down(*out, low_zeros), power_of_two(low_zeros)) : *out;
        out->width = kept < out->width ? kept : out->width;
        return constant && (constant | ones(low_zeros)) == ones(kept);
    default:
        return false;
    }
}

/* The word as a multiple of `base`, modulo 2^width. Compilers multiply by shifts and sums, and the
 * error of a quotient must count once, however often they use it. */
static int64_t factor_of(terms *t, word a, unsigned width, unsigned depth, word *base) {
    const node *n = node_of(t, a.term);
    bool is_open = n && n->width >= width && depth < DEEPEST_PRODUCT;
    if (is_open && n->opcode == SHIFT_LEFT && !n->operands[1].varying && n->operands[1].bits < 12) {
        return factor_of(t, n->operands[0], width, depth + 1, base) * (1 << n->operands[1].bits);
    }
    if (is_open && n->opcode <= SUBTRACT) {
        word other;
        int64_t first = factor_of(t, n->operands[0], width, depth + 1, base);
        int64_t second = factor_of(t, n->operands[1], width, depth + 1, &other);
        if (other.varying && other.term == base->term) {
            return n->opcode == ADD ? first + second : first - second;
        }
    }
    *base = a;
    return 1;
}

static bool fit(fitting *f, word a, line *out) {
    if (!a.varying || a.term == f->x.term) {
        *out = a.varying ? (line){1, 0, 0, 64} : (line){0, (real)a.bits, (real)a.bits, 64};
        return true;
    }
    const node *n = node_of(f->terms, a.term);
    line second;
    range bounds;
    if (!n || ++f->visits > MOST_VISITS) {
        return false;
    }
    word base;
    int64_t factor = factor_of(f->terms, a, n->width, 0, &base);
    if (base.term != a.term) {
        if (!fit(f, base, out)) {
            return false;
        }
        *out = scaled(*out, (real)factor);
    } else if (n->opcode <= SUBTRACT) {
        if (!fit(f, n->operands[0], out) || !fit(f, n->operands[1], &second)) {
            return false;
        }
        second = scaled(second, n->opcode == ADD ? 1 : -1);
        *out = (line){out->slope + second.slope, out->low + second.low, out->high + second.high,
                      out->width < second.width ? out->width : second.width};
    } else if (n->operands[1].varying || !fit_with_constant(f, n, n->operands[1].bits, out)) {
        return false;
    }
    /* A line that is right in all the bits of the result, and does not wrap, is the result. */
    bool covers = out->width >= n->width || greatest(a) <= ones(out->width);
    out->width = out->width < n->width ? out->width : n->width;
    out->width = covers && evaluate(f, *out, &bounds) ? 64 : out->width;
    return covers;
}

bool remainder_bounds(terms *t, const node *sum, range *bounds) {
    for (size_t i = 0; i < 2; i++) {
        fitting f = {t, sum->operands[i], bounds_of(t, sum->operands[i]), 0};
        line fitted;
        if (f.x.varying && fit(&f, sum->self, &fitted) && evaluate(&f, fitted, bounds) &&
            bounds->high < f.bounds.high / 2) {
            return true;
        }
    }
    return false;
}
