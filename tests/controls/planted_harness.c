/* A harness for dudect. Each call makes 300 dependent additions, and class 1 makes EXTRA more. */
#define DUDECT_IMPLEMENTATION
#include "dudect.h"

#ifndef EXTRA
#define EXTRA 0
#endif
#ifndef BATCH
#define BATCH 10000
#endif

uint8_t do_one_computation(uint8_t *data) {
    uint64_t sum = data[1], steps = 300 + (uint64_t)data[0] * EXTRA, one = 1;
    __asm__ volatile("1: add %2, %0; dec %1; jnz 1b" : "+r"(sum), "+r"(steps) : "r"(one) : "cc");
    return (uint8_t)sum;
}

void prepare_inputs(dudect_config_t *config, uint8_t *inputs, uint8_t *classes) {
    randombytes(inputs, config->number_measurements * config->chunk_size);
    for (size_t i = 0; i < config->number_measurements; i++) {
        inputs[i * config->chunk_size] = classes[i] = randombit();
    }
}

int main(void) {
    dudect_config_t config = {.chunk_size = 16, .number_measurements = BATCH};
    dudect_ctx_t context;
    dudect_init(&context, &config);
    while (dudect_main(&context) == DUDECT_NO_LEAKAGE_EVIDENCE_YET) {
    }
    return dudect_free(&context);
}
