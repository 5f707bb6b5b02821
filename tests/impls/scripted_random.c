/* A randombytes that the Python tests supply. */
int (*scripted_randombytes)(unsigned char *out, unsigned long long size);

int randombytes(unsigned char *out, unsigned long long size) {
    return scripted_randombytes(out, size);
}
