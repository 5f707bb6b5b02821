#include "common/gf2x/ring.h"
#include "common/gf2x/product.h"
#include "common/mask.h"
#include "wide_words.h"

/* The 256 bits from this one on. */
#define BITS_AT(words, bit)                                                                        \
    (QUAD_AT((words) + (bit) / 64) >> (bit) % 64 | QUAD_AT((words) + (bit) / 64 + 1)               \
                                                       << 1 << (63 - (bit) % 64))

void poly_mul(poly *out, const poly *a, const poly *b) {
    ALIGNED quad full[2 * QUADS + 1];
    gf2x_product(full, a->quads, b->quads, QUADS);
    full[2 * QUADS] = (quad){0};
    for (size_t i = 0; i < QUADS; i++) {
        out->quads[i] = full[i] ^ BITS_AT((uint64_t *)(full + i), P);
    }
    poly_trim(out);
}

/* Bit j goes to 2j mod P: the lower half to the even places, and the upper half to the odd. */
static void square(poly *out, const poly *a) {
    for (size_t i = 0; i < CEIL_DIV(QUADS, 2); i++) {
        quad upper = BITS_AT(a->words + 4 * i, (P + 1) / 2);
        zip_bits(out->quads + 2 * i, a->quads + i, &upper);
    }
    poly_trim(out);
}

void poly_square(poly *out, const poly *a, size_t count) {
    poly spare;
    for (; count > 0; count--) {
        poly *next = count % 2 ? out : &spare;
        square(next, a);
        a = next;
    }
}

uint64_t poly_parity(const poly *a) {
    uint64_t sum = 0;
    for (size_t i = 0; i < WORDS; i++) {
        sum ^= a->words[i];
    }
    for (unsigned half = 32; half > 0; half /= 2) {
        sum ^= sum >> half;
    }
    return sum & 1;
}

/* x^P - 1 has two irreducible factors: x + 1, which divides whatever has even weight, and the
 * polynomial of all ones. */
uint64_t poly_force_invertible(poly *a) {
    uint64_t zeros = ~a->words[WORDS - 1] << (64 - P % 64);
    for (size_t i = 0; i + 1 < WORDS; i++) {
        zeros |= ~a->words[i];
    }
    uint64_t half =
        mask_nonzero((uint32_t)(zeros | zeros >> 32)) & mask_nonzero((uint32_t)poly_parity(a));
    uint64_t invertible = half << 32 | half;
    for (size_t i = 0; i < WORDS; i++) {
        a->words[i] &= invertible;
    }
    a->words[0] |= ~invertible & 1;
    return invertible;
}
