/* SUPERCOP's symmetric primitives, from OpenSSL: a rival in a benchmark deserves fast ones. */
#define OPENSSL_SUPPRESS_DEPRECATED /* the one-shot functions look the algorithm up on each call   \
                                     */

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <string.h>

#include "supercop.h"

int crypto_hash_sha256(uint8_t *out, const uint8_t *in, unsigned long long length) {
    SHA256_CTX state;
    return !(SHA256_Init(&state) && SHA256_Update(&state, in, length) && SHA256_Final(out, &state));
}

int crypto_hash_sha384(uint8_t *out, const uint8_t *in, unsigned long long length) {
    SHA512_CTX state;
    return !(SHA384_Init(&state) && SHA384_Update(&state, in, length) && SHA384_Final(out, &state));
}

int crypto_hash_sha512(uint8_t *out, const uint8_t *in, unsigned long long length) {
    SHA512_CTX state;
    return !(SHA512_Init(&state) && SHA512_Update(&state, in, length) && SHA512_Final(out, &state));
}

int crypto_hash_sha3256(uint8_t *out, const uint8_t *in, unsigned long long length) {
    return !EVP_Digest(in, length, out, NULL, EVP_sha3_256(), NULL);
}

int crypto_hash_sha3512(uint8_t *out, const uint8_t *in, unsigned long long length) {
    return !EVP_Digest(in, length, out, NULL, EVP_sha3_512(), NULL);
}

int crypto_stream_aes256ctr(uint8_t *out, unsigned long long length, const uint8_t *nonce,
                            const uint8_t *key) {
    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    int written = 0;
    memset(out, 0, length);
    int done = cipher && EVP_EncryptInit_ex(cipher, EVP_aes_256_ctr(), NULL, key, nonce) &&
               EVP_EncryptUpdate(cipher, out, &written, out, (int)length);
    EVP_CIPHER_CTX_free(cipher);
    return !done;
}
