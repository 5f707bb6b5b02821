/* Runs every slot and the whole KEM on buffers of exactly the right size, for the sanitizers. */
#include "api.h"
#include "check.h"
#include "common/rollo/elimination.h"
#include "common/rollo/field.h"
#include "common/rollo/pack.h"
#include "common/rollo/ring_inv.h"
#include "common/rollo/ring_mul.h"
#include <string.h>

static void draw(gf vector[ROLLO_N]) {
    uint8_t bytes[PACKED_BYTES(ROLLO_N)];
    randombytes(bytes, sizeof bytes);
    ctlab_unpack(vector, bytes, ROLLO_N);
}

static int equal(gf a, gf b) {
    return a[0] == b[0] && a[1] == b[1];
}

static void test_field(void) {
    gf a[ROLLO_N];
    draw(a);
    for (size_t i = 2; i < ROLLO_N; i++) {
        gf sum = ctlab_gf_mul(a[0], a[i]) ^ ctlab_gf_mul(a[i], a[1]);
        CHECK(equal(ctlab_gf_mul(a[0] ^ a[1], a[i]), sum));
        CHECK(equal(ctlab_gf_mul(a[i], ctlab_gf_inv(a[i])), GF_ONE));
    }
    for (unsigned i = 0; i < ROLLO_M; i++) {
        CHECK(equal(ctlab_gf_mul(gf_monomial(i), ctlab_gf_inv(gf_monomial(i))), GF_ONE));
    }
    CHECK(equal(ctlab_gf_inv(GF_ZERO), GF_ZERO));
}

static void test_ring(void) {
    gf a[ROLLO_N], b[ROLLO_N], inverse[ROLLO_N], product[ROLLO_N];
    draw(a);
    draw(b);
    ctlab_ring_inv(inverse, a);
    ctlab_ring_mul(product, a, b);
    ctlab_ring_mul(product, inverse, product);
    for (size_t i = 0; i < ROLLO_N; i++) {
        CHECK(equal(product[i], b[i]));
    }
}

static void test_elimination(void) {
    for (unsigned rank = 0; rank <= MIN(ROLLO_M, ROLLO_N); rank++) {
        gf rows[ROLLO_N], annihilator[1];
        for (unsigned i = 0; i < ROLLO_N; i++) {
            rows[i] = rank ? gf_monomial(i % rank) | GF_ONE : GF_ZERO;
        }
        CHECK(ctlab_annihilator(annihilator, 1, rows, ROLLO_N) == ROLLO_M - rank);
        CHECK(ctlab_eliminate(rows, ROLLO_N) == rank);
    }
}

static void test_kem(void) {
    uint8_t pk[CRYPTO_PUBLICKEYBYTES], sk[CRYPTO_SECRETKEYBYTES], ct[CRYPTO_CIPHERTEXTBYTES];
    uint8_t sent[CRYPTO_BYTES], received[CRYPTO_BYTES];
    CHECK(crypto_kem_keypair(pk, sk) == 0);
    for (int i = 0; i < 5; i++) {
        CHECK(crypto_kem_enc(ct, sent, pk) == 0);
        CHECK(crypto_kem_dec(received, ct, sk) == 0 && memcmp(sent, received, sizeof sent) == 0);
    }
    memset(ct, 0, sizeof ct);
    CHECK(crypto_kem_dec(received, ct, sk) == ROLLO_REJECTED);
    memset(ct, 0xFF, sizeof ct);
    CHECK(crypto_kem_dec(received, ct, sk) == ROLLO_REJECTED);
    randombytes(ct, sizeof ct);
    CHECK(crypto_kem_dec(received, ct, sk) == ROLLO_REJECTED);
}

int main(void) {
    test_field();
    test_ring();
    test_elimination();
    test_kem();
    return 0;
}
