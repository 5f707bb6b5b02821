/* The NIST interface as the submission has it: nothing is wiped, and a failed ROLLO-I decapsulation
 * still outputs the hash of whatever it recovered. */
#include "api.h"
#include "common/ctlab.h"
#include "common/rollo/scheme.h"

int crypto_kem_keypair(unsigned char *pk, unsigned char *sk) {
    return ctlab_rollo_keygen(pk, sk);
}

int crypto_kem_enc(unsigned char *ct, unsigned char *ss, const unsigned char *pk) {
    return ctlab_rollo_encaps(ct, ss, pk);
}

int crypto_kem_dec(unsigned char *ss, const unsigned char *ct, const unsigned char *sk) {
    int status = (int)(~ctlab_rollo_decaps(ss, ct, sk) & (uint32_t)KEM_REJECTED);
    /* The caller is told whether the ciphertext was accepted. */
    ctlab_declassify(&status, sizeof status);
    return status;
}
