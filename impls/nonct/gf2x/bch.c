/* Brunner, Curiger and Hofstetter: 2P steps of one-bit shifts and sums (Algorithm 2 of Barenghi and
 * Pelosi, without its `else` of line 13, and returning U). Quads known to be zero are left alone.
 */
#include "common/gf2x/inverse.h"

static int leads(const poly *a) {
    return (int)(a->words[P / 64] >> P % 64 & 1);
}

static int is_zero(const quad *a) {
    return !((*a)[0] | (*a)[1] | (*a)[2] | (*a)[3]);
}

static void divide_by_x(poly *a, size_t count) {
    for (size_t i = 0; i < count; i++) {
        a->quads[i] = a->quads[i] >> 1 | QUAD_AT(a->words + 4 * i + 1) << 63;
    }
}

void poly_invert(poly *out, const poly *a) {
    poly all[4] = {*a, {{1}}, {{1}}, {{0}}};
    poly *r = &all[0], *s = &all[1], *u = &all[2], *v = &all[3];
    s->words[P / 64] |= (uint64_t)1 << P % 64;
    size_t low = 0, high = 1, delta = 0; /* R and S start at quad `low`; U and V end at `high` */

    for (size_t step = 0; step < 2 * (size_t)P; step++) {
        low += is_zero(&r->quads[low]) && is_zero(&s->quads[low]);
        high += u->words[4 * high - 1] >> 63 | v->words[4 * high - 1] >> 63;
        if (!leads(r)) {
            quads_times_x(r->quads + low, QUADS - low);
            quads_times_x(u->quads, high);
            delta++;
            continue;
        }
        if (leads(s)) {
            quads_add(s->quads + low, r->quads + low, QUADS - low);
            quads_add(v->quads, u->quads, high);
        }
        quads_times_x(s->quads + low, QUADS - low);
        if (delta == 0) {
            poly *old_r = r, *old_u = u;
            r = s, s = old_r, u = v, v = old_u;
            quads_times_x(u->quads, high);
            delta = 1;
        } else {
            divide_by_x(u, high);
            delta--;
        }
    }
    /* U may hold x^P, which is 1. */
    *out = *u;
    out->words[0] ^= (uint64_t)leads(u);
    poly_trim(out);
}
