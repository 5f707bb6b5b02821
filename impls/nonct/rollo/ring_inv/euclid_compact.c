/* Extended Euclid in little memory (Mortajine et al., section 2.2.1 and Alg. 3, with one factor
 * lc(U)/lc(V) for both updates, and stopping when U is constant).
 *
 * Modulo P, U = a G1 and V = a G2. Remainders shrink as cofactors grow: deg U + deg G2 and
 * deg V + deg G1 never exceed n. So each of these pairs shares n + 2 cells, filled from opposite
 * ends, and nothing has to move. One pair borrows n of its cells from `out`. */
#include "common/rollo/field.h"
#include "common/rollo/ring_inv.h"
#include <string.h>

/* One remainder, of the given degree, and the other remainder's cofactor. */
typedef struct {
    gf last_cells[2], *first_cells;
    int degree;
} pair;

INLINE gf *cell(pair *p, int i) {
    return i < ROLLO_N ? &p->first_cells[i] : &p->last_cells[i > ROLLO_N];
}

INLINE gf *cofactor(pair *p, int i) {
    return cell(p, ROLLO_N + 1 - i);
}

static void drop_leading_zeros(pair *p) {
    while (p->degree >= 0 && ((*cell(p, p->degree))[0] | (*cell(p, p->degree))[1]) == 0) {
        p->degree--;
    }
}

/* U = U mod V, one leading term at a time, and G1 to match. */
static void divide(pair *u, pair *v) {
    gf inverse = ctlab_gf_inv(*cell(v, v->degree));
    int g2_degree = ROLLO_N - u->degree;
    while (u->degree >= v->degree) {
        int shift = u->degree - v->degree;
        gf factor = ctlab_gf_mul(*cell(u, u->degree), inverse);
        for (int i = 0; i <= v->degree; i++) {
            *cell(u, shift + i) ^= ctlab_gf_mul(factor, *cell(v, i));
        }
        for (int i = 0; i <= g2_degree; i++) {
            *cofactor(v, shift + i) ^= ctlab_gf_mul(factor, *cofactor(u, i));
        }
        drop_leading_zeros(u);
    }
}

void ctlab_ring_inv(gf out[ROLLO_N], const gf a[ROLLO_N]) {
    static const int exponents[] = {0, RING_TAPS, ROLLO_N};
    gf cells[ROLLO_N] = {0};
    pair pairs[2] = {{.first_cells = out, .degree = ROLLO_N - 1},
                     {.first_cells = cells, .degree = ROLLO_N}};
    pair *u = &pairs[0], *v = &pairs[1];
    memcpy(out, a, ROLLO_N * sizeof *a);
    drop_leading_zeros(u);
    for (size_t i = 0; i < sizeof exponents / sizeof *exponents; i++) {
        *cell(v, exponents[i]) = GF_ONE;
    }
    *cofactor(v, 0) = GF_ONE;

    while (u->degree > 0) {
        pair *larger = v;
        v = u;
        u = larger;
        divide(u, v);
    }

    /* G1/U takes the place of U and G2. */
    gf scale = ctlab_gf_inv(*cell(u, 0));
    for (int i = 0; i < ROLLO_N; i++) {
        *cell(u, i) = i <= ROLLO_N - v->degree ? ctlab_gf_mul(*cofactor(v, i), scale) : GF_ZERO;
    }
    memmove(out, u->first_cells, ROLLO_N * sizeof *out);
}
