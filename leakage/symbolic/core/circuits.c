#include "circuits.h"

vector constant_vector(uint64_t number) {
    vector out;
    for (unsigned i = 0; i < 64; i++) {
        out.bits[i] = number >> i & 1;
    }
    return out;
}

vector select_vector(diagrams *d, diagram condition, const vector *if_set, const vector *if_clear) {
    vector out;
    for (unsigned i = 0; i < 64; i++) {
        out.bits[i] = if_then_else(d, condition, if_set->bits[i], if_clear->bits[i]);
    }
    return out;
}

diagram is_less(diagrams *d, const vector *a, const vector *b, unsigned width) {
    diagram less = NEVER;
    for (unsigned i = 0; i < width; i++) {
        less = if_then_else(d, a->bits[i], both(d, b->bits[i], less), either(d, b->bits[i], less));
    }
    return less;
}

diagram is_within(diagrams *d, const vector *a, uint64_t low, uint64_t high) {
    vector least = constant_vector(low), greatest = constant_vector(high);
    return opposite(d, either(d, is_less(d, a, &least, 64), is_less(d, &greatest, a, 64)));
}

diagram is_nonzero(diagrams *d, const vector *a) {
    diagram any = NEVER;
    for (unsigned i = 0; i < 64; i++) {
        any = either(d, any, a->bits[i]);
    }
    return any;
}

static vector add(diagrams *d, const vector *a, const vector *b, bool subtracting, unsigned width) {
    vector out = {{0}};
    diagram carry = subtracting;
    for (unsigned i = 0; i < width && !d->overrun; i++) {
        diagram second = subtracting ? opposite(d, b->bits[i]) : b->bits[i];
        diagram half = differ(d, a->bits[i], second);
        out.bits[i] = differ(d, half, carry);
        carry = if_then_else(d, half, carry, second);
    }
    return out;
}

static vector moved(enum opcode opcode, const vector *a, unsigned count, unsigned width) {
    vector out = {{0}};
    diagram fill = opcode == SHIFT_SIGNED ? a->bits[width - 1] : NEVER;
    for (unsigned i = 0; i < width; i++) {
        unsigned from = opcode == SHIFT_LEFT ? i - count : i + count;
        out.bits[i] = from < width ? a->bits[from] : fill;
    }
    return out;
}

static vector shift(diagrams *d, enum opcode opcode, vector a, const vector *b, unsigned width) {
    for (unsigned i = 0; i < 64; i++) {
        if (b->bits[i]) {
            vector further = moved(opcode, &a, i < 6 ? 1U << i : 64, width);
            a = select_vector(d, b->bits[i], &further, &a);
        }
    }
    return a;
}

static vector multiply(diagrams *d, const vector *a, const vector *b, unsigned width) {
    vector total = {{0}};
    for (unsigned i = 0; i < width && !d->overrun; i++) {
        if (b->bits[i]) {
            vector part = moved(SHIFT_LEFT, a, i, width);
            vector with_part = add(d, &total, &part, false, width);
            total = select_vector(d, b->bits[i], &with_part, &total);
        }
    }
    return total;
}

/* Long division. The rest never passes the dividend, so it cannot overflow. */
static vector divide(diagrams *d, enum opcode opcode, const vector *a, const vector *b,
                     unsigned width) {
    vector quotient = {{0}}, rest = {{0}};
    diagram defined = is_nonzero(d, b);
    for (unsigned i = width; i-- > 0 && !d->overrun;) {
        rest = moved(SHIFT_LEFT, &rest, 1, width);
        rest.bits[0] = a->bits[i];
        quotient.bits[i] = unless(d, defined, is_less(d, &rest, b, width));
        vector reduced = add(d, &rest, b, true, width);
        rest = select_vector(d, quotient.bits[i], &reduced, &rest);
    }
    return opcode == QUOTIENT ? quotient : rest;
}

static vector count(diagrams *d, enum opcode opcode, const vector *a, unsigned width) {
    vector out = constant_vector(opcode == COUNT_ONES ? 0 : width);
    for (unsigned i = 0; i < width && !d->overrun; i++) {
        if (opcode == COUNT_ONES) {
            out = add(d, &out, &(vector){{a->bits[i]}}, false, 8);
        } else {
            vector zeros = constant_vector(width - 1 - i);
            diagram bit = a->bits[opcode == LEADING_ZEROS ? i : width - 1 - i];
            out = select_vector(d, bit, &zeros, &out);
        }
    }
    return out;
}

static vector compare(diagrams *d, enum opcode opcode, vector a, vector b, unsigned width) {
    diagram holds = ALWAYS, sign = a.bits[width - 1];
    if (opcode == LESS_SIGNED) {
        a.bits[width - 1] = b.bits[width - 1];
        b.bits[width - 1] = sign;
    }
    for (unsigned i = 0; opcode == EQUAL && i < width; i++) {
        holds = if_then_else(d, a.bits[i], both(d, holds, b.bits[i]), unless(d, holds, b.bits[i]));
    }
    holds = opcode == EQUAL ? holds : is_less(d, &a, &b, width);
    vector out = {{0}};
    for (unsigned i = 0; i < width; i++) {
        out.bits[i] = holds;
    }
    return out;
}

vector circuit(diagrams *d, enum opcode opcode, const vector *a, const vector *b, unsigned width) {
    vector out = {{0}};
    switch (opcode) {
    case ADD:
    case SUBTRACT:
        return add(d, a, b, opcode == SUBTRACT, width);
    case MULTIPLY:
        return multiply(d, a, b, width);
    case AND:
    case OR:
    case XOR:
        for (unsigned i = 0; i < width; i++) {
            diagram x = a->bits[i], y = b->bits[i];
            out.bits[i] =
                opcode == XOR ? differ(d, x, y) : (opcode == AND ? both : either)(d, x, y);
        }
        return out;
    case SHIFT_LEFT:
    case SHIFT_RIGHT:
    case SHIFT_SIGNED:
        return shift(d, opcode, *a, b, width);
    case EQUAL:
    case LESS:
    case LESS_SIGNED:
        return compare(d, opcode, *a, *b, width);
    case QUOTIENT:
    case REMAINDER:
        return divide(d, opcode, a, b, width);
    case LEADING_ZEROS:
    case TRAILING_ZEROS:
    case COUNT_ONES:
        return count(d, opcode, a, width);
    default:
        d->overrun = true;
        return out;
    }
}
