/* Elements of K in as few 32-bit words as hold them, and triangular bases of such rows. All is
 * constant time.
 *
 * A list is *triangular* if no row has the leading bit of an earlier one. Adding b lowers a, as a
 * number, exactly when a has b's leading bit, so no pivot is ever looked for or stored. */
#ifndef CTLAB_SHORT_ROWS_H
#define CTLAB_SHORT_ROWS_H

#include "common/mask.h"
#include "common/rollo/gf.h"

/* It may lie in an array of gf. */
typedef struct __attribute__((may_alias)) {
    uint32_t words[GF_WORDS32];
} row;

/* A loop with all the registers to itself. An including file need not use it. */
#define CALLED static NOINLINE __attribute__((unused))

#define EACH_WORD(w) UNROLL for (size_t w = 0; (w) < GF_WORDS32; (w)++)

INLINE row row_from(gf a) {
    row out;
    EACH_WORD(w) {
        out.words[w] = (uint32_t)(a[w / 2] >> (w % 2 * 32));
    }
    return out;
}

INLINE gf row_element(const row *a) {
    uint64_t halves[2] = {0, 0};
    EACH_WORD(w) {
        halves[w / 2] |= (uint64_t)a->words[w] << (w % 2 * 32);
    }
    return (gf){halves[0], halves[1]};
}

/* A mask. */
INLINE uint32_t row_is_nonzero(const row *a) {
    uint32_t any = 0;
    EACH_WORD(w) {
        any |= a->words[w];
    }
    return mask_nonzero(any);
}

INLINE void row_keep_if(uint32_t mask, row *a) {
    EACH_WORD(w) {
        a->words[w] &= mask;
    }
}

INLINE void row_add_if(uint32_t mask, row *a, const row *b) {
    EACH_WORD(w) {
        a->words[w] ^= b->words[w] & mask;
    }
}

/* A mask: is a + b below a? On Thumb-2 the borrow stays in the carry flag. */
INLINE uint32_t is_lowered(const row *a, const row *b) {
    uint32_t borrow = 0;
#if defined(__thumb2__) && defined(__OPTIMIZE__) && ROLLO_M > 64
#define SUBTRACT(how, w) "eor %0, %[a" #w "], %[b" #w "];" how " %0, %0, %[a" #w "];"
#define WORD(w) [a##w] "r"(a->words[w]), [b##w] "r"(b->words[w])
#if ROLLO_M > 96
    __asm__(SUBTRACT("subs", 0) SUBTRACT("sbcs", 1) SUBTRACT("sbcs", 2)
                SUBTRACT("sbcs", 3) "sbc %0, %0, %0"
            : "=&r"(borrow)
            : WORD(0), WORD(1), WORD(2), WORD(3)
            : "cc");
#else
    __asm__(SUBTRACT("subs", 0) SUBTRACT("sbcs", 1) SUBTRACT("sbcs", 2) "sbc %0, %0, %0"
            : "=&r"(borrow)
            : WORD(0), WORD(1), WORD(2)
            : "cc");
#endif
#else
    EACH_WORD(w) {
        uint64_t difference = (uint64_t)(a->words[w] ^ b->words[w]) - a->words[w] - (borrow & 1);
        borrow = value_barrier((uint32_t)(difference >> 32));
    }
#endif
    return borrow;
}

/* Adds b to a if a has b's leading bit, and returns that condition as a mask. */
INLINE uint32_t row_reduce(row *a, const row *b) {
    uint32_t mask = is_lowered(a, b);
    row_add_if(mask, a, b);
    return mask;
}

/* Reduces a modulo the span of a triangular list, which may have zeros anywhere. */
CALLED void take_residue(row *a, const row *basis, size_t count) {
    row rest = *a;
    for (const row *b = basis; b != basis + count; b++) {
        row_reduce(&rest, b);
    }
    *a = rest;
}

/* Extends a triangular basis, whose zeros come last, to span a as well. Returns a mask: was there
 * no room? What is left of a drops into the first empty place, and there cancels itself. */
CALLED uint32_t insert(row *basis, size_t capacity, const row *a) {
    row rest = *a;
    for (row *place = basis; place != basis + capacity; place++) {
        row b = *place;
        row_add_if(~row_is_nonzero(&b), &b, &rest);
        *place = b;
        row_reduce(&rest, &b);
    }
    return row_is_nonzero(&rest);
}

#endif
