/* Pads the operands with zeros to the length that costs the fewest field products. */
#include "common/rollo/ring.h"
#include "common/rollo/ring_mul.h"
#include "ct/rollo/ring_mul/even_karatsuba.h"
#include "karatsuba_padding.h"
#include <string.h>

void ctlab_ring_mul(gf out[ROLLO_N], const gf a[ROLLO_N], const gf b[ROLLO_N]) {
    gf padded_a[PADDED_LENGTH] = {0}, padded_b[PADDED_LENGTH] = {0};
    gf product[2 * PADDED_LENGTH], scratch[2 * PADDED_LENGTH];
    memcpy(padded_a, a, ROLLO_N * sizeof *a);
    memcpy(padded_b, b, ROLLO_N * sizeof *b);
    karatsuba(product, padded_a, padded_b, PADDED_LENGTH, scratch);
    ring_fold(product, sizeof *product);
    memcpy(out, product, ROLLO_N * sizeof *out);
}
