/* Karatsuba with uneven halves, so that no operand is padded. */
#include "common/gf2x/product.h"
#include "ct/gf2x/small_product.h"

#define SMALL_PRODUCT(name, quads)                                                                 \
    static NOINLINE void name(quad *out, const quad *a, const quad *b) {                           \
        small_product((loose_block *)out, (const loose_block *)a, (const loose_block *)b,          \
                      2 * (size_t)(quads));                                                        \
    }
SMALL_PRODUCT(product1, 1)
SMALL_PRODUCT(product2, 2)
SMALL_PRODUCT(product3, 3)

INLINE void product(quad *out, const quad *a, const quad *b, size_t count) {
    if (count == 2) {
        product2(out, a, b);
    } else if (count == 3) {
        product3(out, a, b);
    } else {
        gf2x_karatsuba(out, a, b, count);
    }
}

/* With `room` for 4 * low quads. The low half is the longer, by one quad at most. */
INLINE void split(quad *out, const quad *a, const quad *b, size_t count, quad *room) {
    size_t high = count / 2, low = count - high;
    quad *a_sum = room, *b_sum = room + low, *middle = room + 2 * low;
    for (size_t i = 0; i < high; i++) {
        a_sum[i] = a[i] ^ a[low + i];
        b_sum[i] = b[i] ^ b[low + i];
    }
    if (low > high) {
        a_sum[high] = a[high];
        b_sum[high] = b[high];
    }
    product(middle, a_sum, b_sum, low);
    product(out, a, b, low);
    product(out + 2 * low, a + low, b + low, high);

    for (size_t i = 0; i < low; i++) {
        quad shared = out[low + i] ^ out[2 * low + i];
        quad top = 3 * low + i < 2 * count ? out[3 * low + i] : (quad){0};
        out[low + i] = shared ^ middle[i] ^ out[i];
        out[2 * low + i] = shared ^ middle[low + i] ^ top;
    }
}

void gf2x_karatsuba(quad *out, const quad *a, const quad *b, size_t count) {
    ALIGNED quad room[16];
    /* Most calls are small, and a constant count unrolls their loops. */
    switch (count) {
    case 1:
        product1(out, a, b);
        break;
    case 2:
    case 3:
        product(out, a, b, count);
        break;
    case 4:
        split(out, a, b, 4, room);
        break;
    case 5:
        split(out, a, b, 5, room);
        break;
    case 6:
        split(out, a, b, 6, room);
        break;
    case 7:
        split(out, a, b, 7, room);
        break;
    default: {
        ALIGNED quad more_room[2 * count + 2];
        split(out, a, b, count, more_room);
    }
    }
}
