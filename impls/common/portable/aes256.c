/* AES-256 without tables, two blocks at a time. A word is a column; only SubBytes is bitsliced. */
#include "common/aes256.h"
#include "common/portable/aes_sbox.h"
#include "common/portable/transpose.h"
#include <string.h>

enum { COLUMNS = 8 };

static uint32_t rotate_right(uint32_t x, unsigned bits) {
    return x >> bits | x << (32 - bits);
}

static void sub_bytes(uint32_t state[COLUMNS]) {
    transpose_squares(state, COLUMNS);
    aes_sbox_planes(state);
    transpose_squares(state, COLUMNS);
}

static void shift_rows(uint32_t state[4]) {
    uint32_t old[4] = {state[0], state[1], state[2], state[3]};
    UNROLL for (size_t i = 0; i < 4; i++) {
        state[i] = (old[i] & 0xFF) | (old[(i + 1) % 4] & 0xFF00) | (old[(i + 2) % 4] & 0xFF0000) |
                   (old[(i + 3) % 4] & 0xFF000000);
    }
}

static uint32_t mix_column(uint32_t column) {
    uint32_t next = rotate_right(column, 8);
    uint32_t sum = column ^ next;
    uint32_t carry = (sum >> 7) & 0x01010101;
    uint32_t doubled = (sum & 0x7F7F7F7F) << 1 ^ carry ^ carry << 1 ^ carry << 3 ^ carry << 4;
    return doubled ^ next ^ rotate_right(sum, 16);
}

static uint32_t sub_word(uint32_t word) {
    uint32_t state[COLUMNS] = {word};
    sub_bytes(state);
    return state[0];
}

void ctlab_aes256_schedule(aes256_schedule *schedule, const uint8_t key[32]) {
    uint32_t *words = schedule->words;
    memcpy(words, key, 32);
    for (unsigned i = 8; i < 4 * (AES256_ROUNDS + 1); i++) {
        uint32_t word = words[i - 1];
        if (i % 8 == 0) {
            word = sub_word(rotate_right(word, 8)) ^ (1U << (i / 8 - 1));
        } else if (i % 8 == 4) {
            word = sub_word(word);
        }
        words[i] = words[i - 8] ^ word;
    }
}

static void encrypt_two(uint32_t state[COLUMNS], const uint32_t *round_keys) {
    for (size_t i = 0; i < COLUMNS; i++) {
        state[i] ^= round_keys[i % 4];
    }
    for (size_t round = 1; round <= AES256_ROUNDS; round++) {
        sub_bytes(state);
        shift_rows(state);
        shift_rows(state + 4);
        for (size_t i = 0; i < COLUMNS; i++) {
            uint32_t column = round < AES256_ROUNDS ? mix_column(state[i]) : state[i];
            state[i] = column ^ round_keys[4 * round + i % 4];
        }
    }
}

void ctlab_aes256_ctr(uint8_t out[AES256_BATCH_BYTES], const aes256_schedule *schedule,
                      const uint32_t nonce[3], uint32_t counter) {
    for (uint32_t i = 0; i < AES256_BATCH_BLOCKS; i += 2) {
        uint32_t state[COLUMNS] = {
            nonce[0], nonce[1], nonce[2], __builtin_bswap32(counter + i),
            nonce[0], nonce[1], nonce[2], __builtin_bswap32(counter + i + 1)};
        encrypt_two(state, schedule->words);
        memcpy(out + 16 * i, state, sizeof state);
    }
}
