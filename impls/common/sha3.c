/* The Keccak sponge. Lane (x, y) of the state is a[y][x]. */
#include "common/sha3.h"
#include "common/compiler.h"
#include <string.h>

enum { ROUNDS = 24, RATE_BYTES = 200 - 2 * SHA3_512_BYTES };

static const uint8_t rotations[5][5] = {{0, 1, 62, 28, 27},
                                        {36, 44, 6, 55, 20},
                                        {3, 10, 43, 25, 39},
                                        {41, 45, 15, 21, 8},
                                        {18, 2, 61, 56, 14}};

INLINE uint64_t rotate_left(uint64_t x, unsigned bits) {
    return x << bits | x >> (64 - bits) % 64;
}

/* Bit 2^j - 1 of a round's constant is the next output of a shift register. */
INLINE uint64_t next_constant(unsigned *lfsr) {
    uint64_t constant = 0;
    UNROLL for (unsigned j = 0; j < 7; j++) {
        constant |= (uint64_t)(*lfsr & 1) << ((1U << j) - 1);
        *lfsr = *lfsr << 1 ^ (*lfsr >> 7) * 0x171;
    }
    return constant;
}

static void permute(uint64_t a[5][5]) {
    unsigned lfsr = 1;
    for (unsigned round = 0; round < ROUNDS; round++) {
        uint64_t parity[5], b[5][5];
        UNROLL for (size_t x = 0; x < 5; x++) {
            parity[x] = a[0][x] ^ a[1][x] ^ a[2][x] ^ a[3][x] ^ a[4][x];
        }
        UNROLL for (size_t x = 0; x < 5; x++) {
            uint64_t theta = parity[(x + 4) % 5] ^ rotate_left(parity[(x + 1) % 5], 1);
            UNROLL for (size_t y = 0; y < 5; y++) {
                b[(2 * x + 3 * y) % 5][y] = rotate_left(a[y][x] ^ theta, rotations[y][x]);
            }
        }
        UNROLL for (size_t y = 0; y < 5; y++) {
            UNROLL for (size_t x = 0; x < 5; x++) {
                a[y][x] = b[y][x] ^ (~b[y][(x + 1) % 5] & b[y][(x + 2) % 5]);
            }
        }
        a[0][0] ^= next_constant(&lfsr);
    }
}

void ctlab_sha3_512(uint8_t digest[SHA3_512_BYTES], const uint8_t *message, size_t size) {
    uint64_t state[5][5] = {{0}};
    uint8_t *bytes = (uint8_t *)state;
    size_t used = 0;
    for (size_t i = 0; i < size; i++) {
        bytes[used++] ^= message[i];
        if (used == RATE_BYTES) {
            permute(state);
            used = 0;
        }
    }
    bytes[used] ^= 0x06;
    bytes[RATE_BYTES - 1] ^= 0x80;
    permute(state);
    memcpy(digest, state, SHA3_512_BYTES);
}
