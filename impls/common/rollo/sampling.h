/* Slot `sampling`: a random support, and two vectors over it. */
#ifndef CTLAB_SAMPLING_H
#define CTLAB_SAMPLING_H

#include "common/rollo/gf.h"
#include "common/source.h"
#include <string.h>

enum { SAMPLING_MAX_RANK = MAX(ROLLO_D, ROLLO_R) };

/* Draws `rank` independent elements, rank being d or r, then the vectors u and v, one after the
 * other in `pair`, whose coefficients together span them. False if the source failed. */
bool ctlab_sample(gf *support, gf pair[2 * ROLLO_N], size_t rank, expander *source);

/* The submission's requests: the support, each batch of positions, and the coefficients. */
#define SUPPORT_BYTES(rank) ((rank) * GF_BYTES)
#define BATCH_BYTES(rank) (4 * (rank))
#define FILL_BYTES(rank) ((rank) * (2 * ROLLO_N - (rank)) / 8 + 2)

/* A position byte from here up is rejected, since it would favour the low positions. */
enum { POSITION_LIMIT = 256 / ROLLO_N * ROLLO_N };

/* One attempt at a support; the elements may be dependent. */
INLINE bool draw_elements(gf *elements, size_t count, expander *source) {
    uint8_t bytes[SUPPORT_BYTES(SAMPLING_MAX_RANK)];
    if (!ctlab_source_read(source, bytes, SUPPORT_BYTES(count))) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t words[2] = {0, 0};
        memcpy(words, bytes + i * GF_BYTES, GF_BYTES);
        elements[i] = gf_truncate((block){words[0], words[1]});
    }
    return true;
}

#endif
