/* Checks that ROLLO-II declassifies a refill in encapsulation, but not in the re-encryption. */
#include "api.h"
#include "check.h"
#include "common/ctlab.h"

enum { ROUNDS = 300 };

static unsigned declassified;

void ctlab_declassify(const void *data, size_t size) {
    (void)data;
    (void)size;
    declassified++;
}

int main(void) {
    uint8_t pk[CRYPTO_PUBLICKEYBYTES], sk[CRYPTO_SECRETKEYBYTES], ct[CRYPTO_CIPHERTEXTBYTES];
    uint8_t ss[CRYPTO_BYTES];
    unsigned in_encaps[ROUNDS], in_decaps[ROUNDS], unusual = 0;
    CHECK(crypto_kem_keypair(pk, sk) == 0);
    for (int i = 0; i < ROUNDS; i++) {
        declassified = 0;
        CHECK(crypto_kem_enc(ct, ss, pk) == 0);
        in_encaps[i] = declassified;
        CHECK(crypto_kem_dec(ss, ct, sk) == 0);
        in_decaps[i] = declassified - in_encaps[i];
        unusual += in_encaps[i] != in_encaps[0];
        CHECK(in_decaps[i] == in_decaps[0]);
    }
    CHECK(unusual > 0);
    return 0;
}
