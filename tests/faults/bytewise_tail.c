/* A keyed checksum fed byte by byte. When the length field just fails to fit, the state goes
 * through a table. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static const uint8_t box[16] = {7, 12, 1, 9, 0, 14, 3, 10, 15, 4, 8, 2, 13, 6, 11, 5};

struct stream {
    uint64_t state;
    size_t used;
    uint8_t block[64];
};

static void compress(struct stream *s) {
    for (int i = 0; i < 64; i += 8) {
        uint64_t w;
        memcpy(&w, s->block + i, 8);
        s->state = (s->state ^ w) * 0x9e3779b97f4a7c15u;
    }
    s->used = 0;
}

void checksum(uint8_t *tag, const uint8_t *key, const uint8_t *data, size_t n) {
    struct stream s = {0};
    memcpy(&s.state, key, 8);
    for (size_t i = 0; i < n; i++) {
        s.block[s.used++] = data[i];
        if (s.used == 64) {
            compress(&s);
        }
    }
    if (s.used == 56) {
        s.state ^= box[s.state & 15];
    }
    compress(&s);
    memcpy(tag, &s.state, 8);
}
