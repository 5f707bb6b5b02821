/* The interface that dudect's harnesses are written against. `ctlab ttest` links runtime.c behind
 * it, so DUDECT_IMPLEMENTATION and DUDECT_VISIBLITY_STATIC change nothing. */
#ifndef CTLAB_DUDECT_H
#define CTLAB_DUDECT_H

/* Harnesses rely on all of these. */
#include <assert.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <x86intrin.h>

#define DUDECT_ENOUGH_MEASUREMENTS 10000
#define DUDECT_NUMBER_PERCENTILES 100
#define DUDECT_TESTS (1 + DUDECT_NUMBER_PERCENTILES + 1)

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    size_t chunk_size;          /* bytes in one input */
    size_t number_measurements; /* inputs in one batch */
} dudect_config_t;

typedef enum { DUDECT_LEAKAGE_FOUND, DUDECT_NO_LEAKAGE_EVIDENCE_YET } dudect_state_t;

typedef struct {
    dudect_config_t settings;
    size_t rounds; /* calls of dudect_main so far */
} dudect_ctx_t;

int dudect_init(dudect_ctx_t *ctx, dudect_config_t *config);
dudect_state_t dudect_main(dudect_ctx_t *ctx);
int dudect_free(dudect_ctx_t *ctx);

/* A seeded generator, and no source of real secrets. Another randombytes, if linked, replaces it.
 */
#ifndef CTLAB_DUDECT_RUNTIME
void randombytes(uint8_t *bytes, size_t length);
#endif
uint8_t randombit(void);

/* The harness defines these two. The first fills a batch and gives each input the class 0 or 1. */
void prepare_inputs(dudect_config_t *config, uint8_t *inputs, uint8_t *classes);
uint8_t do_one_computation(uint8_t *input);

#ifdef __cplusplus
}
#endif

#endif
