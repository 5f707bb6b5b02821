/* SUPERCOP's checksum of a KEM. Prints both checksums, or exits with 1 if a round trip fails. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "operation.h"

enum { KEYGEN, ENCAPS, DECAPS };
enum { SMALL_ROUNDS = 8, BIG_ROUNDS = 64, CODE_BYTES = 4, KEY_BYTES = 32, BLOCK_BYTES = 64 };

static const char SIGMA[] = "expand 32-byte k";

static uint32_t rotate(uint32_t word, int bits) {
    return word << bits | word >> (32 - bits);
}

static void salsa_quarter(uint32_t *x, int a, int b, int c, int d) {
    x[b] ^= rotate(x[a] + x[d], 7);
    x[c] ^= rotate(x[b] + x[a], 9);
    x[d] ^= rotate(x[c] + x[b], 13);
    x[a] ^= rotate(x[d] + x[c], 18);
}

static void salsa_double_round(uint32_t *x) {
    for (int i = 0; i < 4; i++) {
        salsa_quarter(x, 5 * i, (5 * i + 4) % 16, (5 * i + 8) % 16, (5 * i + 12) % 16);
    }
    for (int i = 0; i < 4; i++) {
        salsa_quarter(x, 5 * i, 4 * i + (i + 1) % 4, 4 * i + (i + 2) % 4, 4 * i + (i + 3) % 4);
    }
}

static void chacha_quarter(uint32_t *x, int a, int b, int c, int d) {
    static const int rotations[2][2] = {{16, 12}, {8, 7}};
    for (int half = 0; half < 2; half++) {
        x[a] += x[b];
        x[d] = rotate(x[d] ^ x[a], rotations[half][0]);
        x[c] += x[d];
        x[b] = rotate(x[b] ^ x[c], rotations[half][1]);
    }
}

static void chacha_double_round(uint32_t *x) {
    for (int slant = 0; slant < 2; slant++) {
        for (int i = 0; i < 4; i++) {
            chacha_quarter(x, i, 4 + (i + slant) % 4, 8 + (i + 2 * slant) % 4,
                           12 + (i + 3 * slant) % 4);
        }
    }
}

static void twenty_rounds(uint8_t *out, const uint32_t *state, void (*double_round)(uint32_t *)) {
    uint32_t x[16];
    memcpy(x, state, sizeof x);
    for (int i = 0; i < 10; i++) {
        double_round(x);
    }
    for (int i = 0; i < 16; i++) {
        x[i] += state[i];
    }
    memcpy(out, x, sizeof x);
}

static void salsa_core(uint8_t *out, const void *input, const uint8_t *key) {
    uint32_t state[16];
    for (size_t i = 0; i < 4; i++) {
        memcpy(&state[5 * i], SIGMA + 4 * i, 4);
    }
    memcpy(&state[1], key, 16);
    memcpy(&state[6], input, 16);
    memcpy(&state[11], key + 16, 16);
    twenty_rounds(out, state, salsa_double_round);
}

/* ChaCha20, 768 bytes at a time, of which the first 32 are the next key. */
static void known_random_bytes(uint8_t *out, size_t length) {
    static uint8_t stream[768];
    static size_t used = sizeof stream;
    for (size_t i = 0; i < length; i++) {
        if (used == sizeof stream) {
            uint32_t state[16] = {0};
            memcpy(&state[0], SIGMA, sizeof SIGMA - 1);
            memcpy(&state[4], stream, KEY_BYTES);
            for (size_t block = 0; block < sizeof stream / BLOCK_BYTES; block++, state[12]++) {
                twenty_rounds(stream + block * BLOCK_BYTES, state, chacha_double_round);
            }
            used = KEY_BYTES;
        }
        out[i] = stream[used++];
    }
}

static uint64_t next_test_number(void) {
    static uint64_t counter[2];
    uint8_t block[BLOCK_BYTES];
    uint64_t number = 0;
    salsa_core(block, counter, (const uint8_t *)"generate inputs for test vectors");
    counter[0]++;
    memcpy(&number, block, sizeof number);
    return number;
}

static uint8_t checksum[BLOCK_BYTES];

static void absorb(const uint8_t *data, size_t length) {
    for (; length >= 16; data += 16, length -= 16) {
        salsa_core(checksum, data, checksum);
    }
    uint8_t last[16] = {0};
    memcpy(last, data, length);
    last[length] = 1;
    checksum[0] ^= 1;
    salsa_core(checksum, last, checksum);
}

static int succeeds(int operation, uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    int32_t code = 0;
    ctlab_operations[operation](out, secret, pub);
    memcpy(&code, out + ctlab_operation_sizes[operation].out - CODE_BYTES, CODE_BYTES);
    return code == 0;
}

static int absorb_round(void) {
    const ctlab_sizes *sizes = ctlab_operation_sizes;
    size_t pk_bytes = sizes[ENCAPS].pub;
    size_t ct_bytes = sizes[DECAPS].pub;
    size_t ss_bytes = sizes[DECAPS].out - CODE_BYTES;
    uint8_t unused_tape[sizes[KEYGEN].secret];
    uint8_t pk[sizes[KEYGEN].out];
    uint8_t ct[sizes[ENCAPS].out];
    uint8_t recovered[sizes[DECAPS].out];
    const uint8_t *sk = pk + pk_bytes;
    const uint8_t *ss = ct + ct_bytes;

    memset(unused_tape, 0, sizeof unused_tape);
    if (!succeeds(KEYGEN, pk, unused_tape, NULL) || !succeeds(ENCAPS, ct, unused_tape, pk) ||
        !succeeds(DECAPS, recovered, sk, ct) || memcmp(ss, recovered, ss_bytes) != 0) {
        return 0;
    }
    absorb(pk, pk_bytes);
    absorb(sk, sizes[DECAPS].secret);
    absorb(ct, ct_bytes);
    absorb(ss, ss_bytes);
    absorb(recovered, ss_bytes);
    for (int damage = 0; damage < 3; damage++) {
        uint8_t change = (uint8_t)(1 + next_test_number() % 255);
        ct[next_test_number() % ct_bytes] += change;
        if (succeeds(DECAPS, recovered, sk, ct)) {
            absorb(recovered, ss_bytes);
        } else {
            absorb(ct, ct_bytes);
        }
    }
    return 1;
}

void ctlab_declassify(const void *bytes, size_t length) {
    (void)bytes;
    (void)length;
}

static void print_checksum(const uint8_t *state) {
    putchar(' ');
    for (int i = 0; i < KEY_BYTES; i++) {
        printf("%02x", state[i]);
    }
}

int main(void) {
    uint8_t small[KEY_BYTES];
    ctlab_tape.source = known_random_bytes;
    for (int round = 1; round <= BIG_ROUNDS; round++) {
        if (!absorb_round()) {
            return EXIT_FAILURE;
        }
        if (round == SMALL_ROUNDS) {
            memcpy(small, checksum, sizeof small);
        }
    }
    fputs("\nchecksums", stdout);
    print_checksum(small);
    print_checksum(checksum);
    return EXIT_SUCCESS;
}
