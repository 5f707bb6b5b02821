#include "common/rollo/scheme.h"
#include "api.h"
#include "common/ctlab.h"
#include "common/rollo/pack.h"
#include "common/rollo/recovery.h"
#include "common/rollo/ring.h"
#include "common/rollo/ring_inv.h"
#include "common/rollo/ring_mul.h"
#include "common/rollo/sampling.h"
#include "common/sha512.h"

static void expand_key(gf support[ROLLO_D], gf pair[2 * ROLLO_N], const uint8_t *seed) {
    expander source;
    ctlab_expander_init(&source, seed);
    ctlab_sample(support, pair, ROLLO_D, &source);
}

static void hash_support(uint8_t *ss, const gf support[ROLLO_R]) {
    uint8_t packed[PACKED_BYTES(ROLLO_R)];
    ctlab_pack(packed, support, ROLLO_R);
    ctlab_sha512(ss, packed, sizeof packed);
}

/* Public keys and ciphertexts are public by definition. */
static void publish(uint8_t *bytes, const gf element[ROLLO_N]) {
    ctlab_pack(bytes, element, ROLLO_N);
    ctlab_declassify(bytes, PACKED_BYTES(ROLLO_N));
}

CLEARS_REGISTERS int ctlab_rollo_keygen(uint8_t *pk, uint8_t *sk) {
    VECTOR_ALIGNED gf support[ROLLO_D], pair[2 * ROLLO_N], h[ROLLO_N];
    const gf *x = pair, *y = pair + ROLLO_N;
    if (!ctlab_source_read(SOURCE_RANDOMBYTES, sk, EXPANDER_SEED_BYTES)) {
        memset(pk, 0, CRYPTO_PUBLICKEYBYTES);
        memset(sk, 0, CRYPTO_SECRETKEYBYTES);
        return KEM_NO_RANDOMNESS;
    }
    expand_key(support, pair, sk);
    ctlab_ring_inv(h, x);
    ctlab_ring_mul(h, h, y);
    publish(pk, h);
    return KEM_OK;
}

CLEARS_REGISTERS int ctlab_rollo_encaps(uint8_t *ct, uint8_t *ss, const uint8_t *pk) {
    VECTOR_ALIGNED gf support[ROLLO_R], pair[2 * ROLLO_N], c[ROLLO_N];
    const gf *e1 = pair, *e2 = pair + ROLLO_N;
    if (!ctlab_sample(support, pair, ROLLO_R, SOURCE_RANDOMBYTES)) {
        memset(ct, 0, CRYPTO_CIPHERTEXTBYTES);
        memset(ss, 0, CRYPTO_BYTES);
        return KEM_NO_RANDOMNESS;
    }
    ctlab_unpack(c, pk, ROLLO_N);
    ctlab_ring_mul(c, c, e2);
    add_bytes(c, c, e1, sizeof c);
    publish(ct, c);
    ctlab_canonicalise(support);
    hash_support(ss, support);
    return KEM_OK;
}

CLEARS_REGISTERS uint32_t ctlab_rollo_decaps(uint8_t *ss, const uint8_t *ct, const uint8_t *sk) {
    VECTOR_ALIGNED gf key_support[ROLLO_D], support[ROLLO_R], pair[2 * ROLLO_N];
    gf *x = pair, *syndrome = pair + ROLLO_N; /* y is not needed */
    expand_key(key_support, pair, sk);
    ctlab_unpack(syndrome, ct, ROLLO_N);
    ctlab_ring_mul(syndrome, x, syndrome);
    uint32_t dimension = ctlab_recover(support, syndrome, key_support);
    hash_support(ss, support);
    return dimension;
}
