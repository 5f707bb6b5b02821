#include "nonct/rollo/gauss.h"
#include "nonct/rollo/vector.h"

static void swap(gf *rows, size_t i, size_t j) {
    gf kept = rows[i];
    rows[i] = rows[j];
    rows[j] = kept;
}

/* The first row of highest degree from `first` on. None can exceed `limit`. */
static size_t find_pivot(const gf *rows, size_t first, size_t count, int limit) {
    size_t best = first;
    int best_degree = -1;
    for (size_t i = first; i < count && best_degree < limit; i++) {
        int degree = ctlab_gf_degree(rows[i]);
        if (degree > best_degree) {
            best = i;
            best_degree = degree;
        }
    }
    return best;
}

size_t ctlab_gauss(gf *rows, gf *companions, size_t count) {
    int degree = ROLLO_M;
    for (size_t rank = 0; rank < count; rank++) {
        size_t pivot = find_pivot(rows, rank, count, degree - 1);
        degree = ctlab_gf_degree(rows[pivot]);
        if (degree < 0) {
            return rank;
        }
        swap(rows, rank, pivot);
        if (companions != NULL) {
            swap(companions, rank, pivot);
        }
        for (size_t i = rank + 1; i < count; i++) {
            if (ctlab_gf_degree(rows[i]) == degree) {
                ctlab_gf_add(&rows[i], &rows[i], &rows[rank]);
                if (companions != NULL) {
                    ctlab_gf_add(&companions[i], &companions[i], &companions[rank]);
                }
            }
        }
    }
    return count;
}

size_t ctlab_gauss_jordan(gf *rows, size_t count) {
    size_t rank = ctlab_gauss(rows, NULL, count);
    for (size_t pivot = 1; pivot < rank; pivot++) {
        unsigned degree = (unsigned)ctlab_gf_degree(rows[pivot]);
        for (size_t i = 0; i < pivot; i++) {
            if (gf_bit(rows[i], degree)) {
                ctlab_gf_add(&rows[i], &rows[i], &rows[pivot]);
            }
        }
    }
    return rank;
}
