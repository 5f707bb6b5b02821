/* The steps that have no effect but their result. */
#ifndef CTLAB_COMPUTE_H
#define CTLAB_COMPUTE_H

#include "lanes.h"
#include <math.h>

static inline unsigned size_in_bytes(const step *s) {
    return (s->lane_bits * s->lanes + 7U) / 8;
}

/* The labels of all of a value, in one word. */
static inline word labels_of(const value *a, unsigned bytes) {
    word all = {0, 0, 0};
    for (unsigned i = 0; 8 * i < bytes; i++) {
        all.varying |= a->words[i].varying;
        all.secret |= a->words[i].secret;
    }
    return all;
}

static inline void each_lane(value *out, const step *s, const value *a, const value *b) {
    for (unsigned i = 0; i < s->lanes; i++) {
        word second = s->flags & BROADCAST ? b->words[0] : lane_of(b, s->lane_bits, i);
        // NOLINTNEXTLINE(*.EnumCastOutOfRange): steps are made from this enumeration
        word result = lane_result(s->opcode, lane_of(a, s->lane_bits, i), second, s->lane_bits);
        set_lane(out, s->lane_bits, i, result);
    }
}

/* Each byte of the table names a byte of a (from 0), of b (from 32), the sign of a byte of a (from
 * 64), or zero (96). */
static inline void shuffle(value *out, unsigned bytes, const value *a, const value *b,
                           const value *table) {
    for (unsigned i = 0; i < bytes; i++) {
        unsigned entry = (unsigned)lane_of(table, 8, i).bits;
        if (entry < 96) {
            word byte = lane_of(entry / 32 == 1 ? b : a, 8, entry % 32);
            set_lane(out, 8, i, entry < 64 ? byte : shift(SHIFT_SIGNED, byte, (word){7, 0, 0}, 8));
        }
    }
}

/* A choice among lanes inside a register, which touches no memory. */
static inline void permute(value *out, const step *s, const value *a, const value *indices) {
    word any_lane = labels_of(a, size_in_bytes(s));
    for (unsigned i = 0; i < s->lanes; i++) {
        word index = lane_of(indices, s->lane_bits, i);
        word chosen = lane_of(a, s->lane_bits, (unsigned)(index.bits % s->lanes));
        bool fixed = index.varying % s->lanes == 0;
        set_lane(out, s->lane_bits, i, fixed ? chosen : mixed(chosen.bits, any_lane, index));
    }
}

/* A width of 0 stands for a signed 64-bit integer. The rounding mode is VEX's. */
static inline uint64_t convert(uint64_t bits, unsigned from, unsigned to, uint64_t rounding) {
    static double (*const round_by[])(double) = {nearbyint, floor, ceil, trunc};
    if (from == 0) {
        return to == 32 ? float_bits((float)(int64_t)bits, to)
                        : float_bits((double)(int64_t)bits, to);
    }
    double number = as_float(bits, from);
    if (to != 0) {
        return float_bits(number, to);
    }
    number = round_by[rounding % 4](number);
    return fabs(number) < 0x1p63 ? (uint64_t)(int64_t)number : UINT64_C(1) << 63;
}

static inline word wide_quotient(word high, word low, word divisor, bool is_signed) {
    unsigned __int128 dividend = (unsigned __int128)high.bits << 64 | low.bits;
    uint64_t bits = 0;
    if (is_signed && divisor.bits == UINT64_MAX) {
        bits = 0 - low.bits;
    } else if (divisor.bits) {
        bits = is_signed ? (uint64_t)((__int128)dividend / (int64_t)divisor.bits)
                         : (uint64_t)(dividend / divisor.bits);
    }
    return mixed(bits, mixed(0, high, low), divisor);
}

/* One of VEX's own functions, such as the one that computes flags. */
static inline word call_helper(const step *s, const value *slots) {
    uint64_t (*helper)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t) = NULL;
    uint64_t arguments[5];
    word labels = {0, 0, 0};
    memcpy((void *)&helper, &s->immediate, sizeof s->immediate);
    for (size_t i = 0; i < 5; i++) {
        arguments[i] = slots[s->operands[i]].words[0].bits;
        labels = mixed(0, labels, slots[s->operands[i]].words[0]);
    }
    labels.bits = helper(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4]);
    return labels;
}

static inline value compute(const step *s, const value *slots) {
    const value *a = &slots[s->operands[0]], *b = &slots[s->operands[1]],
                *c = &slots[s->operands[2]];
    unsigned bytes = size_in_bytes(s), width = s->lane_bits;
    value out = {0};
    switch (s->opcode) {
    case FLOAT_CONVERT: {
        uint64_t bits =
            convert(a->words[0].bits, s->flags, (unsigned)s->immediate, b->words[0].bits);
        out.words[0] = cut(mixed(bits, a->words[0], b->words[0]), width);
        break;
    }
    case WIDE_QUOTIENT:
        out.words[0] = wide_quotient(a->words[1], a->words[0], b->words[0], s->flags & SIGNED);
        break;
    case SELECT:
        for (unsigned i = 0; 8 * i < bytes; i++) {
            out.words[i] = choose(a->words[0], b->words[i], c->words[i]);
        }
        break;
    case SHUFFLE:
        shuffle(&out, bytes, a, b, c);
        break;
    case PERMUTE:
        permute(&out, s, a, b);
        break;
    case TOP_BITS:
        for (unsigned i = 0; i < s->lanes; i++) {
            set_lane(&out, 1, i, lane_of(a, 1, (i + 1) * width - 1));
        }
        break;
    case RELABEL: /* the bits of a, of which any may depend on anything in b or c */
        for (unsigned i = 0; i < s->lanes; i++) {
            word labelled =
                mixed(lane_of(a, width, i).bits, labels_of(b, bytes), labels_of(c, bytes));
            set_lane(&out, width, i, labelled);
        }
        break;
    case CALL_HELPER:
        out.words[0] = cut(call_helper(s, slots), width);
        break;
    default:
        each_lane(&out, s, a, b);
    }
    return out;
}

#endif
