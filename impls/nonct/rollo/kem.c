/* The NIST interface as the submission has it: nothing is wiped, and a failed decapsulation still
 * outputs the hash of whatever it recovered. */
#include "api.h"
#include "common/ctlab.h"
#include "common/rollo/scheme.h"
#include <string.h>

int crypto_kem_keypair(unsigned char *pk, unsigned char *sk) {
    return ctlab_rollo_keygen(pk, sk);
}

int crypto_kem_enc(unsigned char *ct, unsigned char *ss, const unsigned char *pk) {
    return ctlab_rollo_encaps(ct, ss, pk);
}

int crypto_kem_dec(unsigned char *ss, const unsigned char *ct, const unsigned char *sk) {
    uint32_t dimension = ctlab_rollo_decaps(ss, ct, sk);
    if (dimension == 0) {
        memset(ss, 0, CRYPTO_BYTES);
    }
    int status = dimension == ROLLO_R ? KEM_OK : KEM_UNDECODABLE;
    /* The caller is told whether decoding succeeded. */
    ctlab_declassify(&status, sizeof status);
    return status;
}
