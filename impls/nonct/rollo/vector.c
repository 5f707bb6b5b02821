#include "nonct/rollo/vector.h"
#include <stdlib.h>

void ctlab_gf_add(gf *sum, const gf *a, const gf *b) {
    *sum = *a ^ *b;
}

int ctlab_gf_degree(gf a) {
    if (a[1] != 0) {
        return 127 - __builtin_clzll(a[1]);
    }
    return a[0] != 0 ? 63 - __builtin_clzll(a[0]) : -1;
}

int ctlab_vector_degree(const gf *vector, size_t count) {
    int degree = (int)count - 1;
    while (degree >= 0 && (vector[degree][0] | vector[degree][1]) == 0) {
        degree--;
    }
    return degree;
}

gf *ctlab_vector_new(size_t count) {
    gf *vector = calloc(MAX(count, 1), sizeof *vector);
    if (vector == NULL) {
        abort();
    }
    return vector;
}
