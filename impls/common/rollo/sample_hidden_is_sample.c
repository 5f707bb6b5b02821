/* For a sampling method that declassifies nothing in the first place. */
#include "common/rollo/sampling.h"

bool ctlab_sample_hidden(gf *support, gf pair[2 * ROLLO_N], size_t rank, expander *source) {
    return ctlab_sample(support, pair, rank, source);
}
