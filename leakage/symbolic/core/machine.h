/* The core of the abstract interpreter. translate.py turns angr's lifted blocks into the steps that
 * it runs, and machine.py drives it.
 *
 * Each bit is fixed, varying or secret. A *fixed* bit is the same for every input that takes this
 * path. A *varying* bit may depend on the inputs, and a *secret* one, which is also varying, on the
 * secret. Every bit also has the value that one real input gives it. That value chooses the path,
 * but the label of a result never depends on the value of a varying bit. */
#ifndef CTLAB_MACHINE_H
#define CTLAB_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t bits, varying, secret;
} word;

/* Up to 256 bits. The unused bits of its last word are fixed zeros. */
typedef struct {
    word words[4];
} value;

/* __init__.py reads the enumerations of this file. */
enum opcode {
    /* On each lane of operands 0 and 1. A comparison gives a lane of ones or of zeros. */
    ADD,
    SUBTRACT,
    MULTIPLY,
    AND,
    OR,
    XOR,
    SHIFT_LEFT,
    SHIFT_RIGHT,
    SHIFT_SIGNED,
    EQUAL,
    LESS,
    LESS_SIGNED,
    /* The same, but any input bit of a lane may reach any bit of its result. */
    MULTIPLY_HIGH,
    MULTIPLY_HIGH_SIGNED,
    QUOTIENT,
    QUOTIENT_SIGNED,
    LEADING_ZEROS,
    TRAILING_ZEROS,
    COUNT_ONES,
    FLOAT_ADD,
    FLOAT_SUBTRACT,
    FLOAT_MULTIPLY,
    FLOAT_DIVIDE,
    FLOAT_LESS,
    FLOAT_EQUAL,
    /* On whole values. */
    FLOAT_CONVERT,
    WIDE_QUOTIENT,
    SELECT,
    SHUFFLE,
    PERMUTE,
    TOP_BITS,
    RELABEL,
    CALL_HELPER,
    /* With effects. */
    INSTRUCTION,
    GET,
    PUT,
    LOAD,
    STORE,
    DECLASSIFY,
    OBSERVE,
    TRAP,
    DECIDE, /* which way a branch goes: a fixed bit */
    BRANCH,
    JUMP,
    STOP,
};

enum flag {
    OWN_CODE = 1,  /* INSTRUCTION: it is the subject's, not a library's */
    BROADCAST = 1, /* lane operations: operand 1 is one number, for all lanes */
    SIGNED = 1,    /* WIDE_QUOTIENT */
    UNSEEN = 1,    /* LOAD, STORE: the lifter's invention, which no processor performs */
    FIXING = 1,    /* DECLASSIFY: the bytes become fixed, not merely public */
    CALLS = 1,     /* JUMP */
    RETURNS = 2,   /* JUMP */
};

enum channel { BY_BRANCH, BY_JUMP, BY_ADDRESS, BY_DIVISION };

enum status { RUNNING, NEEDS_BLOCK, STOPPED, FAULTED, OVER_LIMIT };

enum region_flag { WRITABLE = 1, UNINITIALISED = 2, PERSISTENT = 4 };

enum limit { REGISTER_BYTES = 4096, MAX_SLOTS = 262144, MAX_SITES = 16384, MAX_FLIPS = 64 };

/* The result and the operands are numbers of slots, which hold temporaries and constants. */
typedef struct {
    uint8_t opcode, lane_bits, lanes, flags;
    uint32_t result, operands[6];
    uint64_t immediate;
} step;

/* An instruction at which a varying value became visible. */
typedef struct {
    uint64_t address;
    uint64_t caller;  /* the last instruction of the subject's own */
    uint64_t context; /* a digest of the call stack */
    uint64_t channel, secret, taken;
    uint64_t count, first, last; /* of a branch: which varying branches, since the last flip */
} site;

/* What one run is to do, and how far it got. */
typedef struct {
    uint64_t address, caller, instructions, instruction_limit;
    uint64_t reason;                                 /* of STOP, or the address of a fault */
    uint64_t branches, flip_count, flips[MAX_FLIPS]; /* these varying branches go the other way */
    uint64_t kept_state, site_count;
    site sites[MAX_SITES];
} progress;

typedef struct machine machine;

machine *machine_new(void);
void machine_free(machine *m);
progress *machine_progress(machine *m);

/* Three planes of REGISTER_BYTES: bits, varying, secret. */
uint8_t *machine_registers(machine *m);

/* `start` and `size` are whole pages. NULL `bytes` are zeros. They must outlive the machine. */
bool machine_map(machine *m, uint64_t start, uint64_t size, const uint8_t *bytes, unsigned flags);

/* Forgets all stores, registers and progress, but keeps blocks and constants. */
void machine_reset(machine *m);

/* `planes` is bits, varying and secret, each of `size` bytes. */
bool machine_write(machine *m, uint64_t address, uint8_t *planes, size_t size);
bool machine_read(machine *m, uint64_t address, uint8_t *planes, size_t size);

void machine_set_constant(machine *m, uint32_t slot, const uint64_t bits[4]);
bool machine_add_block(machine *m, uint64_t address, const step *steps);

/* Runs from progress.address until it has to stop. */
enum status machine_run(machine *m);

#endif
