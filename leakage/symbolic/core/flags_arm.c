#include "flags.h"

enum { OVERFLOW = 28, CARRY, ZERO, NEGATIVE };

/* As VEX numbers them. */
enum {
    COPIED,
    ADDITION,
    SUBTRACTION,
    ADD_WITH_CARRY,
    SUBTRACT_WITH_CARRY,
    LOGIC,
    PRODUCT,
    LONG_PRODUCT,
};

/* After a subtraction, the carry says that nothing was borrowed. */
static word flag_of_sum(terms *t, unsigned flag, uint64_t operation, const word saved[3]) {
    bool subtracting = operation == SUBTRACTION || operation == SUBTRACT_WITH_CARRY;
    enum opcode opcode = subtracting ? SUBTRACT : ADD;
    word a = saved[0], b = saved[1], carry = fixed(0);
    if (operation >= ADD_WITH_CARRY) {
        carry = apply(t, XOR, saved[2], fixed(subtracting), 1);
    }
    word result = apply(t, opcode, apply(t, opcode, a, b, 32), carry, 32);
    switch (flag) {
    case CARRY:
        return apply(t, XOR, carry_out(t, subtracting, a, b, carry, result, 32), fixed(subtracting),
                     1);
    case OVERFLOW:
        return overflow_of(t, subtracting, a, b, result, 32);
    case ZERO:
        return operation == SUBTRACTION ? holds(t, EQUAL, a, b, 32) : is_zero(t, result, 32);
    default:
        return bit_at(t, result, 31);
    }
}

static word flag_of(terms *t, unsigned flag, uint64_t operation, const word saved[3]) {
    if (operation < LOGIC) {
        return operation == COPIED ? bit_at(t, saved[0], flag)
                                   : flag_of_sum(t, flag, operation, saved);
    }
    word high = saved[operation == LONG_PRODUCT];
    switch (flag) {
    case CARRY:
        return operation == LOGIC ? bit_at(t, saved[1], 0) : bit_at(t, saved[2], 1);
    case OVERFLOW:
        return bit_at(t, saved[2], 0);
    case ZERO:
        return is_zero(t, apply(t, OR, saved[0], high, 32), 32);
    default:
        return bit_at(t, high, 31);
    }
}

static word is_at_least(terms *t, uint64_t operation, const word saved[3]) {
    if (operation == SUBTRACTION) {
        return negated(t, holds(t, LESS_SIGNED, saved[0], saved[1], 32));
    }
    word negative = flag_of(t, NEGATIVE, operation, saved);
    return negated(t, apply(t, XOR, negative, flag_of(t, OVERFLOW, operation, saved), 1));
}

/* The selector holds a condition too, above the operation. Each is followed by its opposite. */
word arm_condition(terms *t, unsigned condition, uint64_t selector, const word saved[3]) {
    static const unsigned tested[] = {ZERO, CARRY, NEGATIVE, OVERFLOW, CARRY};
    condition |= selector >> 4 & 15;
    unsigned pair = condition / 2, operation = selector % 16;
    if (pair >= 7) {
        return fixed(1);
    }
    word result =
        pair < 5 ? flag_of(t, tested[pair], operation, saved) : is_at_least(t, operation, saved);
    if (pair == 4 || pair == 6) {
        result = apply(t, AND, result, negated(t, flag_of(t, ZERO, operation, saved)), 1);
    }
    return condition % 2 ? negated(t, result) : result;
}
