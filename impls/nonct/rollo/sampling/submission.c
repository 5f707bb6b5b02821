/* The submission's sampler. It branches on every candidate and every coefficient bit, and indexes
 * by the secret positions. */
#include "common/rollo/sampling.h"
#include "nonct/rollo/gauss.h"

enum { SLOTS = PLANTING_SLOTS };

static bool draw_support(gf *support, size_t rank, expander *source) {
    gf copy[SAMPLING_MAX_RANK];
    do {
        if (!draw_elements(support, rank, source)) {
            return false;
        }
        memcpy(copy, support, rank * sizeof *copy);
    } while (ctlab_gauss(copy, NULL, rank) < rank);
    return true;
}

static bool plant(gf slots[SLOTS], bool planted[SLOTS], const gf *support, size_t rank,
                  expander *source) {
    uint8_t batch[BATCH_BYTES(SAMPLING_MAX_RANK)];
    for (size_t accepted = 0; accepted < rank;) {
        if (!ctlab_source_read(source, batch, BATCH_BYTES(rank))) {
            return false;
        }
        for (size_t c = 0; c < BATCH_BYTES(rank) && accepted < rank; c += CANDIDATE_BYTES) {
            size_t slot =
                batch[c] % ROLLO_N + (PLANTING_HAS_SEAM && batch[c + 1] % 2 == 0 ? ROLLO_N : 0);
            if (batch[c] < POSITION_LIMIT && !planted[slot]) {
                planted[slot] = true;
                slots[slot] = support[accepted++];
            }
        }
    }
    return true;
}

static void fill(gf slots[SLOTS], const bool planted[SLOTS], const gf *support, size_t rank,
                 const uint8_t *stream) {
    unsigned shift = 0, used = 0; /* the next bit of *stream, and how far the byte is spent */
    for (size_t slot = 0; slot < SLOTS; slot++) {
        if (slot == ROLLO_N) {
            /* v starts on a fresh byte, but takes only as many bits as u left in its last. */
            stream++;
            shift = 0;
        }
        if (planted[slot]) {
            continue;
        }
        slots[slot] = GF_ZERO;
        for (size_t i = 0; i < rank; i++) {
            if (*stream >> shift++ & 1) {
                slots[slot] ^= support[i];
            }
            if (++used == 8) {
                stream++;
                shift = used = 0;
            }
        }
    }
}

bool ctlab_sample(gf *support, gf pair[2 * ROLLO_N], size_t rank, expander *source) {
    if (!draw_support(support, rank, source)) {
        return false;
    }
    for (size_t i = 0; i < PLANTINGS; i++) {
        bool planted[SLOTS] = {false};
        uint8_t stream[FILL_BYTES(SAMPLING_MAX_RANK)];
        if (!plant(pair + i * SLOTS, planted, support, rank, source) ||
            !ctlab_source_read(source, stream, FILL_BYTES(rank))) {
            return false;
        }
        fill(pair + i * SLOTS, planted, support, rank, stream);
    }
    return true;
}
