#include "models.h"

enum { LONGEST = 64 << 20, LONGEST_CHOSEN = 1 << 16 };

/* The bytes that a pointer and a size can cover. */
typedef struct {
    reach start;
    word size;
    range sizes;
    uint64_t extent; /* from the lowest start to the highest end */
    bool is_single, is_mapped;
} span;

static void find_span(machine *m, word address, word size, bool storing, span *out) {
    resolve(m, address, false, &out->start);
    range starts = out->start.bounds;
    out->size = size;
    out->sizes = bounds_of_size(m, size);
    out->is_single = starts.low == starts.high;
    out->extent = starts.high - starts.low + out->sizes.high;
    bool is_bounded = starts.high - starts.low <= LONGEST && out->sizes.high <= LONGEST;
    if (is_bounded && !out->is_single && size.varying) {
        word end = apply(&m->logic.terms, ADD, out->start.cell, size, 64);
        uint64_t extent = bounds_of_size(m, end).high - starts.low;
        out->extent = extent < out->extent ? extent : out->extent;
    }
    out->is_mapped = is_bounded && allowing(m, &out->start, starts.low, out->extent, storing);
    if (out->is_mapped && out->sizes.high) {
        check_block_ends(m, &out->start, size, storing ? STRAY_STORE : STRAY_LOAD);
    }
    m->progress.work += out->is_mapped ? out->extent / 16 : 0;
}

static word covers(machine *m, const span *s, uint64_t index) {
    return index < s->sizes.low ? fixed(1)
                                : holds(&m->logic.terms, LESS, fixed(index), s->size, 64);
}

static word byte_at(machine *m, uint64_t cell) {
    return read_word(&m->memory, &current(m)->contents, cell, 1);
}

/* Writes one byte of a span that has a single start, if the span is that long. */
static void put_byte(machine *m, const span *to, uint64_t index, word byte) {
    uint64_t cell = to->start.bounds.low + index;
    word inside = covers(m, to, index);
    byte = inside.varying ? select_word(&m->logic.terms, inside, byte, byte_at(m, cell)) : byte;
    write_word(&m->memory, &current(m)->contents, cell, 1, byte);
}

static void blur_span(machine *m, const span *to, bool secret) {
    contents *c = &current(m)->contents;
    range starts = to->start.bounds;
    blur(&m->memory, c, starts.low, to->extent, secret, false);
    if (starts.low + to->sizes.low > starts.high) {
        blur(&m->memory, c, starts.high, starts.low + to->sizes.low - starts.high, secret, true);
    }
}

static enum outcome copy(machine *m, word target, word source, word size) {
    span to, from;
    word some, all;
    find_span(m, target, size, true, &to);
    find_span(m, source, size, false, &from);
    uint64_t first = to.start.bounds.low, origin = from.start.bounds.low;
    bool overlap = first < origin + from.extent && origin < first + to.extent;
    if (to.sizes.high == 0) {
        return DONE;
    }
    if (from.is_mapped && current(m)->caller && !m->progress.used_secret) {
        survey(&m->memory, &current(m)->contents, origin, from.extent, &some, &all);
        m->progress.used_secret = some.secret;
    }
    if (!to.is_mapped) {
        return DECLINED;
    }
    if (from.is_mapped && to.is_single && from.is_single &&
        to.sizes.high <= LONGEST_CHOSEN + to.sizes.low &&
        (!overlap || to.sizes.low == to.sizes.high)) {
        move_bytes(&m->memory, &current(m)->contents, first, origin, to.sizes.low);
        for (uint64_t i = to.sizes.low; i < to.sizes.high; i++) {
            put_byte(m, &to, i, byte_at(m, origin + i));
        }
        return DONE;
    }
    if (from.is_mapped) {
        survey(&m->memory, &current(m)->contents, origin, from.extent, &some, &all);
    }
    /* A copy of secrets alone loses little by being blurred. */
    bool strays = !from.is_mapped && (!m->progress.exploring || is_exact(&m->logic, source));
    if (strays || (m->progress.precision.exact_copies && from.is_mapped && !all.secret)) {
        return DECLINED;
    }
    blur_span(m, &to, !from.is_mapped || some.secret);
    return DONE;
}

static enum outcome fill(machine *m, word target, word byte, word size) {
    span to;
    find_span(m, target, size, true, &to);
    if (to.sizes.high == 0) {
        return DONE;
    }
    if (!to.is_mapped || (!to.is_single && m->progress.precision.exact_copies)) {
        return DECLINED;
    }
    byte = bits_of(&m->logic.terms, byte, 0, 8);
    for (uint64_t i = 0; to.is_single && i < to.sizes.high; i++) {
        put_byte(m, &to, i, byte);
    }
    if (!to.is_single) {
        blur_span(m, &to, byte.secret);
    }
    return DONE;
}

/* A declassified word still varies: the secret may have given it any value. */
static word released(machine *m, word a, bool surely) {
    terms *t = &m->logic.terms;
    word labels = labelled(a.bits, a.varying, 0);
    if (!a.secret || t->muted) {
        return a.secret ? named(t, OPAQUE, labels) : a;
    }
    /* While no other path waits, every run that goes on has declassified this very word. */
    bool in_every_run = surely && m->schedule.waiting_count == 0;
    return add_node(t, &(node){.self = labels,
                               .operands = {a},
                               .bounds = bounds_of(t, a),
                               .detail = in_every_run,
                               .opcode = RELEASED,
                               .width = 64});
}

/* Leaving a byte secret is always sound, so only what is certain or listed is declassified. */
static enum outcome declassify(machine *m, word address, word size) {
    terms *t = &m->logic.terms;
    contents *c = &current(m)->contents;
    span s;
    find_span(m, address, size, false, &s);
    for (size_t each = 0; s.is_mapped && each < s.start.count; each++) {
        uint64_t cell = s.start.cells[each];
        word here = s.is_single ? fixed(1) : holds(t, EQUAL, s.start.cell, fixed(cell), 64);
        uint64_t end = s.start.bounds.low + s.extent;
        for (uint64_t i = 0, bytes = 0; i < s.sizes.high && cell + i < end; i += bytes) {
            for (bytes = 8; bytes > 1 && i + bytes > s.sizes.low;) {
                bytes /= 2;
            }
            word old = read_word(&m->memory, c, cell + i, (unsigned)bytes);
            word when = apply(t, AND, here, covers(m, &s, i), 1);
            if (old.secret) {
                word next = select_word(t, when, released(m, old, !when.varying), old);
                write_word(&m->memory, c, cell + i, (unsigned)bytes, next);
            }
        }
    }
    return DONE;
}

static word next_drawn(machine *m) {
    terms *t = &m->logic.terms;
    progress *p = &m->progress;
    uint64_t *drawn = &current(m)->drawn, position = *drawn;
    if (position == UNCOUNTED) {
        return named(t, UNKNOWN, labelled(0, 0xff, 0xff));
    }
    p->drawn = ++*drawn > p->drawn ? *drawn : p->drawn;
    word labels = labelled(p->random[position % p->random_bytes], 0xff, 0xff);
    return field_of(t, term_of(DRAWN, position / 8), 8 * (position % 8), 8, labels);
}

enum outcome draw(machine *m, word address, word size) {
    span to;
    find_span(m, address, size, true, &to);
    if (to.sizes.high && !to.is_mapped) {
        report_gap(m, UNBOUNDED_STORE, to.start.bounds.high, fixed(1));
        return FAILED;
    }
    m->progress.used_secret = true;
    for (uint64_t i = 0; to.is_single && i < to.sizes.high; i++) {
        put_byte(m, &to, i, next_drawn(m));
    }
    if (!to.is_single && to.sizes.high) {
        blur_span(m, &to, true);
    }
    if (!to.is_single || to.sizes.low != to.sizes.high) {
        current(m)->drawn = UNCOUNTED;
    }
    return DONE;
}

/* As `ctlab_random`. Once the place on the tape is in doubt, fresh secrets stand for the rest. */
static enum outcome read_tape(machine *m, word address, word size) {
    terms *t = &m->logic.terms;
    contents *c = &current(m)->contents;
    unsigned width = t->pointer_bits, bytes = width / 8;
    uint64_t unread_at = m->progress.tape + 8, length_at = unread_at + bytes;
    word unread = read_word(&m->memory, c, unread_at, bytes);
    word length = read_word(&m->memory, c, length_at, bytes);
    range sizes = bounds_of_size(m, size);
    m->progress.used_secret = true;
    if (same(length, fixed(0))) {
        return draw(m, address, size);
    }
    word part = fixed(sizes.low < length.bits ? sizes.low : length.bits);
    if (length.varying || sizes.low != sizes.high || copy(m, address, unread, part) != DONE) {
        write_word(&m->memory, c, length_at, bytes, fixed(0));
        current(m)->drawn = UNCOUNTED;
        return draw(m, address, size);
    }
    write_word(&m->memory, c, unread_at, bytes, apply(t, ADD, unread, part, width));
    write_word(&m->memory, c, length_at, bytes, fixed(length.bits - part.bits));
    return draw(m, apply(t, ADD, address, part, width), fixed(sizes.low - part.bits));
}

enum outcome run_model(machine *m, enum model model, const word arguments[3], word *result) {
    word first = arguments[0], second = arguments[1], third = arguments[2];
    *result = first;
    if (model <= DRAW) { /* the real ones take a time that depends on both */
        observe(m, BY_ADDRESS, first);
        observe(m, BY_BRANCH, second);
    }
    switch (model) {
    case DECLASSIFY:
        return declassify(m, first, second);
    case READ_TAPE:
        return read_tape(m, first, second);
    case DRAW:
        return draw(m, first, second);
    case COPY:
        return first.secret | second.secret | third.secret ? DECLINED
                                                           : copy(m, first, second, third);
    case FILL:
        return first.secret | third.secret ? DECLINED : fill(m, first, second, third);
    case READ_VARIABLE:
    case READ_CLOCK:
    case READ_TIME_OF_DAY:
    case READ_SECONDS:
    case READ_SETTING:
    case ANSWER_ANYTHING:
        return ask_surroundings(m, model, arguments, result);
    case PLAIN:
        return DECLINED;
    default:
        return use_heap(m, model, arguments, result);
    }
}
