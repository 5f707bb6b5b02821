/* ROLLO-I: the shared secret is the hash of the error's support, and nothing checks validity. */
#include "api.h"
#include "common/ctlab.h"
#include "common/mask.h"
#include "common/rollo/sampling.h"
#include "common/rollo/scheme.h"
#include "lanes.h"

CLEARS_REGISTERS int ctlab_rollo_encaps(uint8_t *ct, uint8_t *ss, const uint8_t *pk) {
    VECTOR_ALIGNED gf support[ROLLO_R], errors[2 * ROLLO_N];
    if (!ctlab_sample(support, errors, ROLLO_R, SOURCE_RANDOMBYTES)) {
        memset(ct, 0, CRYPTO_CIPHERTEXTBYTES);
        memset(ss, 0, CRYPTO_BYTES);
        return KEM_NO_RANDOMNESS;
    }
    ctlab_rollo_encrypt(ct, ss, support, errors, pk);
    /* The ciphertext is published. */
    ctlab_declassify(ct, CRYPTO_CIPHERTEXTBYTES);
    return KEM_OK;
}

CLEARS_REGISTERS uint32_t ctlab_rollo_decaps(uint8_t *ss, const uint8_t *ct, const uint8_t *sk) {
    return mask_equal(ctlab_rollo_decrypt(ss, ct, sk), ROLLO_R);
}
