/* ROLLO-II: encrypt a random message with errors derived from it, and accept a ciphertext only if
 * the message that it decrypts to gives the same ciphertext again. */
#include "api.h"
#include "common/ctlab.h"
#include "common/rollo/pack.h"
#include "common/rollo/sampling.h"
#include "common/rollo/scheme.h"
#include "common/sha3.h"
#include "common/sha512.h"
#include "lanes.h"

/* A ciphertext is c, then w, the masked message, then g, the message's hash. */
enum { MESSAGE_BYTES = SHA512_BYTES, W_AT = PACKED_BYTES(ROLLO_N), G_AT = W_AT + MESSAGE_BYTES };

typedef bool sampler(gf *support, gf *pair, size_t rank, expander *source);

static void add_message(uint8_t *sum, const uint8_t *term) {
    for (size_t i = 0; i < MESSAGE_BYTES; i++) {
        sum[i] ^= term[i];
    }
}

/* Not inlined, so that its vectors share stack with those of the decryption. */
static NOINLINE void seal(uint8_t *ct, const uint8_t *message, const uint8_t *pk, sampler *sample) {
    VECTOR_ALIGNED gf support[ROLLO_R], errors[2 * ROLLO_N];
    uint8_t theta[SHA3_512_BYTES];
    expander source;
    ctlab_sha3_512(theta, message, MESSAGE_BYTES);
    ctlab_expander_init(&source, theta);
    sample(support, errors, ROLLO_R, &source);
    ctlab_rollo_encrypt(ct, ct + W_AT, support, errors, pk);
    add_message(ct + W_AT, message);
    ctlab_sha512(ct + G_AT, message, MESSAGE_BYTES);
}

/* The hash of the message, c and w. Like the submission, it takes c's padding bits as zero. */
static NOINLINE void derive_secret(uint8_t *ss, const uint8_t *message, const uint8_t *ct) {
    uint8_t transcript[MESSAGE_BYTES + G_AT];
    memcpy(transcript, message, MESSAGE_BYTES);
    memcpy(transcript + MESSAGE_BYTES, ct, G_AT);
    transcript[MESSAGE_BYTES + W_AT - 1] &= 0xFF >> (8 * W_AT - ROLLO_N * ROLLO_M);
    ctlab_sha512(ss, transcript, sizeof transcript);
}

CLEARS_REGISTERS int ctlab_rollo_encaps(uint8_t *ct, uint8_t *ss, const uint8_t *pk) {
    uint8_t message[MESSAGE_BYTES];
    if (!ctlab_source_read(SOURCE_RANDOMBYTES, message, sizeof message)) {
        memset(ct, 0, CRYPTO_CIPHERTEXTBYTES);
        memset(ss, 0, CRYPTO_BYTES);
        return KEM_NO_RANDOMNESS;
    }
    seal(ct, message, pk, ctlab_sample);
    /* The ciphertext is published. */
    ctlab_declassify(ct, CRYPTO_CIPHERTEXTBYTES);
    derive_secret(ss, message, ct);
    return KEM_OK;
}

CLEARS_REGISTERS uint32_t ctlab_rollo_decaps(uint8_t *ss, const uint8_t *ct, const uint8_t *sk) {
    uint8_t message[MESSAGE_BYTES], expected[CRYPTO_CIPHERTEXTBYTES];
    ctlab_rollo_decrypt(message, ct, sk);
    add_message(message, ct + W_AT);
    seal(expected, message, sk + EXPANDER_SEED_BYTES, ctlab_sample_hidden);
    uint32_t accepted = ctlab_ciphertexts_match(ct, expected);
    derive_secret(ss, message, ct);
    mask_bytes(ss, CRYPTO_BYTES, accepted);
    return accepted;
}
