/* Checks that no operation leaves anything secret on its stack, and that threads do not interfere.
 */
#include "api.h"
#include "check.h"
#include <pthread.h>
#include <string.h>
#include <ucontext.h>

enum { STACK_BYTES = 1 << 18, THREADS = 4, ROUNDS = 5 };

typedef struct {
    uint8_t pk[CRYPTO_PUBLICKEYBYTES], sk[CRYPTO_SECRETKEYBYTES], ct[CRYPTO_CIPHERTEXTBYTES];
    uint8_t sent[CRYPTO_BYTES], received[CRYPTO_BYTES];
} exchange;

static exchange current;

static void keygen(void) {
    CHECK(crypto_kem_keypair(current.pk, current.sk) == 0);
}

static void encaps(void) {
    CHECK(crypto_kem_enc(current.ct, current.sent, current.pk) == 0);
}

static void decaps(void) {
    CHECK(crypto_kem_dec(current.received, current.ct, current.sk) == 0);
}

/* Runs the operation with fresh secrets, but always from the same registers and stack. */
static void record_stack(uint8_t left[STACK_BYTES], void (*operation)(void)) {
    static uint8_t stack[STACK_BYTES];
    static ucontext_t start, caller, callee;
    if (start.uc_link == NULL) {
        CHECK(getcontext(&start) == 0);
        start.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
        start.uc_link = &caller;
    }
    keygen();
    encaps();
    decaps();
    memset(stack, 0xA5, sizeof stack);
    callee = start;
    makecontext(&callee, operation, 0);
    CHECK(swapcontext(&caller, &callee) == 0);
    memcpy(left, stack, sizeof stack);
}

static void test_stack_is_wiped(void (*operation)(void)) {
    static uint8_t first[STACK_BYTES], second[STACK_BYTES];
    record_stack(first, operation);
    record_stack(second, operation);
    CHECK(memcmp(first, second, STACK_BYTES) == 0);
}

static void *run_exchanges(void *result) {
    exchange *e = result;
    random_state = 1;
    for (int round = 0; round < ROUNDS; round++) {
        CHECK(crypto_kem_keypair(e->pk, e->sk) == 0 && crypto_kem_enc(e->ct, e->sent, e->pk) == 0);
        CHECK(crypto_kem_dec(e->received, e->ct, e->sk) == 0);
        CHECK(memcmp(e->sent, e->received, CRYPTO_BYTES) == 0);
    }
    return NULL;
}

static void test_threads_agree(void) {
    pthread_t threads[THREADS];
    exchange alone, together[THREADS];
    run_exchanges(&alone);
    for (int i = 0; i < THREADS; i++) {
        CHECK(pthread_create(&threads[i], NULL, run_exchanges, &together[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++) {
        CHECK(pthread_join(threads[i], NULL) == 0);
        CHECK(memcmp(&alone, &together[i], sizeof alone) == 0);
    }
}

int main(void) {
    test_threads_agree();
    test_stack_is_wiped(keygen);
    test_stack_is_wiped(encaps);
    test_stack_is_wiped(decaps);
    return 0;
}
