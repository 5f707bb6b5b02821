/* 1/a = b / (ab). For a random unit b, what the inversion sees is independent of a. */
#include "common/gf2x/inverse.h"

int randombytes(unsigned char *out, unsigned long long length);

void poly_invert_guarded(poly *out, const poly *a) {
    poly blind, blinded;
    randombytes(blind.bytes, sizeof(uint64_t[WORDS]));
    poly_trim(&blind);
    blind.words[0] ^= poly_parity(&blind) ^ 1;
    poly_force_invertible(&blind);

    poly_mul(&blinded, a, &blind);
    poly_invert(out, &blinded);
    poly_mul(out, out, &blind);
}
