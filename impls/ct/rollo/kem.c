/* The NIST interface of the constant-time profile. The work happens in callees, whose stack is
 * wiped on the way out. */
#include "api.h"
#include "common/ctlab.h"
#include "common/mask.h"
#include "common/rollo/scheme.h"
#include "common/wipe.h"

/* Upper bounds on the stack that the default methods use when optimised; the tests check them. */
enum {
    RING_BYTES = ROLLO_N * sizeof(gf),
    ENCAPS_STACK_BYTES = 16 * RING_BYTES + 2048,
    DECAPS_STACK_BYTES = ENCAPS_STACK_BYTES,
    KEYGEN_STACK_BYTES = ENCAPS_STACK_BYTES + 2 * RING_BYTES,
};

int crypto_kem_keypair(unsigned char *pk, unsigned char *sk) {
    int status = ctlab_rollo_keygen(pk, sk);
    ctlab_wipe_stack(KEYGEN_STACK_BYTES);
    return status;
}

int crypto_kem_enc(unsigned char *ct, unsigned char *ss, const unsigned char *pk) {
    int status = ctlab_rollo_encaps(ct, ss, pk);
    ctlab_wipe_stack(ENCAPS_STACK_BYTES);
    return status;
}

int crypto_kem_dec(unsigned char *ss, const unsigned char *ct, const unsigned char *sk) {
    uint32_t decoded = mask_equal(ctlab_rollo_decaps(ss, ct, sk), ROLLO_R);
    for (size_t i = 0; i < CRYPTO_BYTES; i++) {
        ss[i] &= (unsigned char)decoded;
    }
    int status = (int)mask_select(decoded, KEM_OK, KEM_UNDECODABLE);
    /* The caller is told whether decoding succeeded. */
    ctlab_declassify(&status, sizeof status);
    ctlab_wipe_stack(DECAPS_STACK_BYTES);
    return status;
}
