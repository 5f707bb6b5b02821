/* Runs the field and ring slots on buffers of exactly the right size, for the sanitizers. */
#include "check.h"
#include "common/rollo/field.h"
#include "common/rollo/ring_inv.h"
#include "common/rollo/ring_mul.h"
#include <string.h>

static int equal(const gf *a, const gf *b, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (a[i][0] != b[i][0] || a[i][1] != b[i][1]) {
            return 0;
        }
    }
    return 1;
}

static void draw(gf a[ROLLO_N], size_t degree) {
    randombytes((unsigned char *)a, ROLLO_N * sizeof *a);
    for (size_t i = 0; i < ROLLO_N; i++) {
        a[i] = i <= degree ? gf_truncate(a[i]) : GF_ZERO;
    }
}

static void test_ring(size_t degree) {
    gf a[ROLLO_N], b[ROLLO_N], inverse[ROLLO_N], product[ROLLO_N];
    draw(a, degree);
    draw(b, ROLLO_N - 1);
    ctlab_ring_inv(inverse, a);
    ctlab_ring_mul(product, a, b);
    ctlab_ring_mul(product, inverse, product);
    CHECK(equal(product, b, ROLLO_N));
    ctlab_ring_mul(product, product, a);
    ctlab_ring_mul(a, a, b);
    CHECK(equal(product, a, ROLLO_N));
    ctlab_ring_mul(product, b, b);
    ctlab_ring_mul(b, b, b);
    CHECK(equal(product, b, ROLLO_N));
}

int main(void) {
    for (unsigned i = 0; i < ROLLO_M; i++) {
        gf product = ctlab_gf_mul(gf_monomial(i), ctlab_gf_inv(gf_monomial(i)));
        CHECK(equal(&product, &GF_ONE, 1));
    }
    test_ring(0);
    test_ring(1);
    test_ring(ROLLO_N - 1);
    return 0;
}
