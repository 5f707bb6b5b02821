/* The operations of terms, on a diagram for each bit. */
#ifndef CTLAB_CIRCUITS_H
#define CTLAB_CIRCUITS_H

#include "diagrams.h"

typedef struct {
    diagram bits[64];
} vector;

vector constant_vector(uint64_t number);
vector select_vector(diagrams *d, diagram condition, const vector *if_set, const vector *if_clear);
diagram is_less(diagrams *d, const vector *a, const vector *b, unsigned width);
diagram is_within(diagrams *d, const vector *a, uint64_t low, uint64_t high);
diagram is_nonzero(diagrams *d, const vector *a);

/* Sets `overrun` for an operation that has no circuit here. */
vector circuit(diagrams *d, enum opcode opcode, const vector *a, const vector *b, unsigned width);

#endif
