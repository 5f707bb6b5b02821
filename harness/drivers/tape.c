/* A random source that costs next to nothing and that the harness controls completely. */
#include "operation.h"

ctlab_randomness ctlab_tape;

void ctlab_load_tape(const uint8_t *tape, size_t length) {
    ctlab_tape.unread = tape;
    ctlab_tape.unread_length = length;
    if (length >= sizeof ctlab_tape.stream) {
        __builtin_memcpy(&ctlab_tape.stream, tape + length - sizeof ctlab_tape.stream,
                         sizeof ctlab_tape.stream);
    }
}

/* SplitMix64. */
static uint64_t next_word(void) {
    uint64_t word = ctlab_tape.stream += 0x9e3779b97f4a7c15U;
    word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9U;
    word = (word ^ (word >> 27)) * 0x94d049bb133111ebU;
    return word ^ (word >> 31);
}

static void from_stream(uint8_t *out, size_t length) {
    if (ctlab_tape.beyond) {
        ctlab_tape.beyond(out, length);
        return;
    }
    uint64_t word = 0;
    for (size_t i = 0; i < length; i++) {
        word = i % 8 == 0 ? next_word() : word >> 8;
        out[i] = (uint8_t)word;
    }
}

/* The symbolic engine knows it by its address. */
__attribute__((noinline)) void ctlab_random(uint8_t *out, size_t length) {
    if (ctlab_tape.source) {
        ctlab_tape.source(out, length);
        return;
    }
    size_t done = length < ctlab_tape.unread_length ? length : ctlab_tape.unread_length;
    if (done > 0) {
        __builtin_memcpy(out, ctlab_tape.unread, done);
        ctlab_tape.unread += done;
        ctlab_tape.unread_length -= done;
    }
    from_stream(out + done, length - done);
}

/* For countermeasures. It always draws on the stream, and so leaves known answers alone. */
__attribute__((weak)) void ctlab_blinding_bytes(void *out, size_t length) {
    from_stream(out, length);
}

/* Weak, so that a subject which is not a KEM may keep a generator of its own. */
__attribute__((weak)) int randombytes(unsigned char *out, unsigned long long length) {
    ctlab_random(out, (size_t)length);
    return 0;
}
