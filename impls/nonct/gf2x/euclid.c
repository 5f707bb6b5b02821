/* Schoolbook Euclid (Algorithm 1 of Barenghi and Pelosi), dividing one term at a time. */
#include "common/gf2x/inverse.h"

typedef struct {
    uint64_t before[4]; /* zeros, for shifts to read */
    poly value;
    int degree;
} operand;

/* The degree, given that it is at most `bound`. The polynomial is not zero. */
static int degree_of(const poly *a, int bound) {
    int i = bound / 64;
    while (a->words[i] == 0) {
        i--;
    }
    return 64 * i + 63 - __builtin_clzll(a->words[i]);
}

/* sum += x^shift term. */
static void add_shifted(operand *sum, const operand *term, int shift) {
    uint64_t *to = sum->value.words + shift / 64;
    const uint64_t *from = (const uint64_t *)((const char *)term + offsetof(operand, value));
    int bits = shift % 64, last = (term->degree + bits) / 64;
    for (int i = 0; i <= last; i += 4) {
        QUAD_AT(to + i) ^= QUAD_AT(from + i) << bits | QUAD_AT(from + i - 1) >> 1 >> (63 - bits);
    }
}

void poly_invert(poly *out, const poly *a) {
    operand remainders[2] = {{.value = {{1}}, .degree = P}, {.value = *a}};
    operand factors[2] = {{.degree = 0}, {.value = {{1}}}};
    remainders[0].value.words[P / 64] |= (uint64_t)1 << P % 64;
    remainders[1].degree = degree_of(a, P - 1);

    size_t divisor = 1;
    for (; remainders[divisor].degree > 0; divisor ^= 1) {
        operand *s = &remainders[divisor ^ 1], *r = &remainders[divisor];
        operand *v = &factors[divisor ^ 1], *u = &factors[divisor];
        v->degree = u->degree + s->degree - r->degree;
        while (s->degree >= r->degree) {
            add_shifted(s, r, s->degree - r->degree);
            add_shifted(v, u, s->degree - r->degree);
            s->degree = degree_of(&s->value, s->degree);
        }
    }
    *out = factors[divisor].value;
}
