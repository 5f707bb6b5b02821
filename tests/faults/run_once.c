/* The key schedule, which indexes a table, runs in the first call only. */
#include <pthread.h>
#include <stdint.h>
volatile uint8_t sbox[256] = {1, 2, 3};
static uint8_t schedule[16];
static const uint8_t *key;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static void expand(void) {
    for (int i = 0; i < 16; i++) {
        schedule[i] = sbox[key[i]]; /* secret address */
    }
}
void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    key = secret;
    pthread_once(&once, expand);
    for (int i = 0; i < 16; i++) {
        out[i] = schedule[i] ^ pub[i];
    }
}
