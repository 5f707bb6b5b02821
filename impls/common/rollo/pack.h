/* The submission's byte format, in constant time: the whole bytes of each element, then one bit
 * string with the remaining bits of each, highest first. */
#ifndef CTLAB_PACK_H
#define CTLAB_PACK_H

#include "common/rollo/gf.h"

#define PACKED_BYTES(count) CEIL_DIV((count) * ROLLO_M, 8)

void ctlab_pack(uint8_t *bytes, const gf *elements, size_t count);

/* Ignores the unused bits of the last byte. */
void ctlab_unpack(gf *elements, const uint8_t *bytes, size_t count);

#endif
