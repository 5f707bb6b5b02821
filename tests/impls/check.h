/* What the C test programs share. */
#ifndef CTLAB_TEST_CHECK_H
#define CTLAB_TEST_CHECK_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition);                \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

/* Each thread has its own repeatable stream. The state must not be zero. */
static _Thread_local uint64_t random_state = 1;

int randombytes(unsigned char *out, unsigned long long size) {
    for (unsigned long long i = 0; i < size; i++) {
        random_state ^= random_state << 13;
        random_state ^= random_state >> 7;
        random_state ^= random_state << 17;
        out[i] = (unsigned char)(random_state * 0x2545F4914F6CDD1D >> 56);
    }
    return 0;
}

#endif
