/* The names by which KEMs ask for randomness. These replace any generator in the KEM's folder. */
#include "operation.h"

int randombytes(unsigned char *out, unsigned long long length) {
    ctlab_random(out, (size_t)length);
    return 0;
}

int PQCLEAN_randombytes(uint8_t *out, size_t length) {
    ctlab_random(out, length);
    return 0;
}
