/* The submission's comparison, defects included: it stops at the first difference, and sees neither
 * the top coefficient of the received c nor its padding bits. */
#include "api.h"
#include "common/rollo/pack.h"
#include "common/rollo/scheme.h"
#include "nonct/rollo/vector.h"
#include <stdbool.h>
#include <string.h>

enum { C_BYTES = PACKED_BYTES(ROLLO_N), TOP = ROLLO_N - 1 };

uint32_t ctlab_ciphertexts_match(const uint8_t *received, const uint8_t *expected) {
    gf theirs[ROLLO_N], ours[ROLLO_N];
    ctlab_unpack(theirs, received, ROLLO_N);
    ctlab_unpack(ours, expected, ROLLO_N);
    bool match = ctlab_vector_degree(ours, ROLLO_N) == TOP;
    for (size_t i = 0; match && i < TOP; i++) {
        match = theirs[i][0] == ours[i][0] && theirs[i][1] == ours[i][1];
    }
    match = match &&
            memcmp(received + C_BYTES, expected + C_BYTES, CRYPTO_CIPHERTEXTBYTES - C_BYTES) == 0;
    return match ? UINT32_MAX : 0;
}
