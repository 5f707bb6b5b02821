/* Sees terms cancel out of a sum. Compilers count loops from a secret, as in `d = -s; d != 16 - s`,
 * and index one buffer by its distance from another. */
#include "algebra.h"

enum { MOST_ATOMS = 8, MOST_VISITS = 24 };

/* A constant plus multiples of atoms, modulo 2^width. */
typedef struct {
    struct {
        uint64_t term, factor;
        word value;
    } atoms[MOST_ATOMS];
    uint64_t constant;
    unsigned count, visits, width;
} weighted_sum;

static bool add_atom(weighted_sum *s, uint64_t term, word value, uint64_t factor) {
    unsigned i = 0;
    while (i < s->count && s->atoms[i].term != term) {
        i++;
    }
    if (i == MOST_ATOMS) {
        return false;
    }
    if (i == s->count) {
        s->atoms[s->count++].factor = 0;
    }
    s->atoms[i].term = term;
    s->atoms[i].value = value;
    s->atoms[i].factor += factor;
    return true;
}

static bool add_multiple(terms *t, weighted_sum *s, word a, uint64_t factor) {
    word cell;
    if (!a.varying) {
        s->constant += factor * a.bits;
        return true;
    }
    if (kind_of(a.term) == POINTER) {
        word offset = pointer_to(t, split_pointer(t, a, &cell), fixed(0));
        s->constant += factor * cell.bits;
        return add_atom(s, offset.term, offset, factor);
    }
    const node *n = node_of(t, a.term);
    if (!n || n->width < s->width || ++s->visits > MOST_VISITS) {
        return add_atom(s, a.term, a, factor);
    }
    word first = n->operands[0], second = n->operands[1];
    if (n->opcode <= SUBTRACT) {
        return add_multiple(t, s, first, factor) &&
               add_multiple(t, s, second, n->opcode == ADD ? factor : 0 - factor);
    }
    if (n->opcode == FIELD && n->detail % 256 == 0 && n->detail / 256 >= s->width) {
        return add_atom(s, first.term, a, factor);
    }
    bool all_ones = (~second.bits & ones(s->width)) == 0;
    switch (second.varying ? STOP : n->opcode) {
    case MULTIPLY:
        return add_multiple(t, s, first, factor * second.bits);
    case SHIFT_LEFT:
        return add_multiple(t, s, first, second.bits < 64 ? factor << second.bits : 0);
    case AND:
        return all_ones ? add_multiple(t, s, first, factor) : add_atom(s, a.term, a, factor);
    case XOR: /* ~x is -x - 1 */
        s->constant -= all_ones ? factor : 0;
        return all_ones ? add_multiple(t, s, first, 0 - factor) : add_atom(s, a.term, a, factor);
    default:
        return add_atom(s, a.term, a, factor);
    }
}

bool cancel(terms *t, enum opcode opcode, word a, word b, unsigned width, word *result) {
    if (!(atoms_of(t, a) & atoms_of(t, b))) {
        return false;
    }
    weighted_sum s;
    s.constant = s.count = s.visits = 0;
    s.width = width;
    if (!add_multiple(t, &s, a, 1) || !add_multiple(t, &s, b, opcode == ADD ? 1 : UINT64_MAX)) {
        return false;
    }
    bool cancelled = false;
    for (unsigned i = 0; i < s.count; i++) {
        cancelled |= (s.atoms[i].factor & ones(width)) == 0;
    }
    if (!cancelled) {
        return false;
    }
    /* The atoms are added as written, since a rewriting could lead back here. */
    word total = fixed(0), offset = fixed(0);
    for (unsigned i = 0; i < s.count; i++) {
        uint64_t factor = s.atoms[i].factor & ones(width);
        if (factor == 0) {
            continue;
        }
        bool subtracting = factor == ones(width);
        word part = apply(t, MULTIPLY, s.atoms[i].value, fixed(subtracting ? 1 : factor), width);
        if (kind_of(part.term) == POINTER && !subtracting && !offset.varying) {
            offset = part;
        } else if (total.varying && part.varying) {
            total = apply_as_written(t, subtracting ? SUBTRACT : ADD, total, part, width);
        } else {
            total = apply(t, subtracting ? SUBTRACT : ADD, total, part, width);
        }
    }
    *result = apply(t, ADD, total, fixed(s.constant), width);
    if (offset.varying) {
        word cell;
        *result = width == t->pointer_bits ? pointer_to(t, split_pointer(t, offset, &cell), *result)
                                           : apply_as_written(t, ADD, offset, *result, width);
    }
    return true;
}
