/* 128 bits as two words, with ^, &, | and shifts acting on each. The compiler uses vector registers
 * where the target has them and ordinary ones elsewhere. */
#ifndef CTLAB_BLOCK_H
#define CTLAB_BLOCK_H

#include <stdint.h>

typedef uint64_t block __attribute__((vector_size(16)));

#endif
