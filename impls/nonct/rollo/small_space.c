#include "nonct/rollo/small_space.h"
#include "common/rollo/field.h"
#include "nonct/rollo/gauss.h"
#include <stdbool.h>

enum { MAX_DIMENSION = MIN(ROLLO_N, ROLLO_M) };

static bool is_zero(gf a) {
    return (a[0] | a[1]) == 0;
}

/* Adding b lowers a, as a number, exactly when a has b's leading bit. */
static bool has_leading_bit_of(gf a, gf b) {
    return b[1] ? (a[1] ^ b[1]) < a[1] : (a[0] ^ b[0]) < a[0];
}

static gf residue(gf a, const gf *basis, size_t dimension) {
    for (size_t i = 0; i < dimension; i++) {
        if (has_leading_bit_of(a, basis[i])) {
            a ^= basis[i];
        }
    }
    return a;
}

void ctlab_triangulate(gf *basis, size_t dimension) {
    for (size_t i = 1; i < dimension; i++) {
        basis[i] = residue(basis[i], basis, i);
    }
}

void ctlab_divide_space(gf *quotients, const gf *basis, size_t dimension, gf divisor) {
    gf inverse = ctlab_gf_inv(divisor);
    for (size_t i = 0; i < dimension; i++) {
        quotients[i] = ctlab_gf_mul(basis[i], inverse);
    }
}

size_t ctlab_keep_inside(gf *space, size_t dimension, const gf *factor, const gf *target,
                         size_t target_dimension) {
    gf residues[MAX_DIMENSION];
    for (size_t i = 0; i < dimension; i++) {
        gf image = factor ? ctlab_gf_mul(space[i], *factor) : space[i];
        residues[i] = residue(image, target, target_dimension);
    }
    size_t kept = 0;
    for (size_t i = 0; i < dimension; i++) {
        if (is_zero(residues[i])) {
            space[kept++] = space[i];
            continue;
        }
        for (size_t k = i + 1; k < dimension; k++) {
            if (has_leading_bit_of(residues[k], residues[i])) {
                residues[k] ^= residues[i];
                space[k] ^= space[i];
            }
        }
    }
    return kept;
}

size_t ctlab_add_products(gf syndrome[ROLLO_N], size_t dimension, const gf *elements, size_t count,
                          const gf key_support[ROLLO_D]) {
    for (size_t i = 0; i < count * ROLLO_D && dimension <= FULL_SYNDROME; i++) {
        gf product = ctlab_gf_mul(elements[i / ROLLO_D], key_support[i % ROLLO_D]);
        syndrome[dimension] = residue(product, syndrome, dimension);
        dimension += !is_zero(syndrome[dimension]);
    }
    return dimension;
}

uint32_t ctlab_intersect_quotients(gf support[ROLLO_R], const gf *syndrome, size_t dimension,
                                   const gf key_support[ROLLO_D]) {
    gf space[MAX_DIMENSION];
    size_t left = dimension;
    ctlab_divide_space(space, syndrome, dimension, key_support[0]);
    for (size_t i = 1; i < ROLLO_D; i++) {
        left = ctlab_keep_inside(space, left, &key_support[i], syndrome, dimension);
        if (left <= ROLLO_R && (left == ROLLO_R || ROLLO_EXPANDS_SYNDROME)) {
            break;
        }
    }
    ctlab_gauss_jordan(space, left);
    for (size_t i = 0; i < ROLLO_R; i++) {
        support[i] = i < left ? space[i] : GF_ZERO;
    }
    return (uint32_t)left;
}
