/* SUPERCOP's 32-bit sorts, as Batcher's merge exchange (Knuth, algorithm 5.2.2 M). Which pairs it
 * compares depends only on the count. Names are long, since some KEMs define p and q as macros. */
#ifndef CTLAB_SUPERCOP_SORT_H
#define CTLAB_SUPERCOP_SORT_H

#include <stdint.h>

/* `flip` is the sign bit for signed words, and otherwise 0. */
static inline void ctlab_order(uint32_t *low, uint32_t *high, uint32_t flip) {
    uint32_t swap = (uint32_t)(((uint64_t)(*high ^ flip) - (*low ^ flip)) >> 32);
    __asm__("" : "+r"(swap));
    swap &= *low ^ *high;
    *low ^= swap;
    *high ^= swap;
}

static inline void ctlab_sort(uint32_t *words, long long count, uint32_t flip) {
    long long top = 1;
    while (2 * top < count) {
        top *= 2;
    }
    for (long long stride = top; stride > 0; stride /= 2) {
        for (long long reach = 2 * top; reach > stride; reach /= 2) {
            long long distance = reach > top ? stride : reach - stride;
            long long side = reach > top ? 0 : stride;
            for (long long i = 0; i + distance < count; i++) {
                if ((i & stride) == side) {
                    ctlab_order(&words[i], &words[i + distance], flip);
                }
            }
        }
    }
}

static inline void crypto_sort_uint32(void *words, long long count) {
    ctlab_sort(words, count, 0);
}

static inline void crypto_sort_int32(void *words, long long count) {
    ctlab_sort(words, count, UINT32_C(1) << 31);
}

#endif
