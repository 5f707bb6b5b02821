/* Runs steps, and records each place where a varying value becomes visible. */
#include "compute.h"
#include "memory.h"
#include <stdlib.h>

enum { BLOCK_BUCKETS = 1 << 18, SITE_BUCKETS = 2 * MAX_SITES, CONTEXT_DEPTH = 256 };

struct machine {
    progress progress;
    memory memory;
    _Alignas(16) uint8_t registers[3][REGISTER_BYTES];
    value slots[MAX_SLOTS];
    struct {
        uint64_t address;
        const step *steps;
    } blocks[BLOCK_BUCKETS];
    size_t block_count;
    site *site_buckets[SITE_BUCKETS];
    uint64_t contexts[CONTEXT_DEPTH], depth, flips_done;
};

static uint64_t scramble(uint64_t x) {
    x *= 0x9e3779b97f4a7c15U;
    return x ^ x >> 32;
}

static size_t block_bucket(const machine *m, uint64_t address) {
    size_t i = scramble(address) % BLOCK_BUCKETS;
    while (m->blocks[i].steps && m->blocks[i].address != address) {
        i = (i + 1) % BLOCK_BUCKETS;
    }
    return i;
}

/* NULL if the table is full, in which case the run must stop. */
static site *find_site(machine *m, enum channel channel, word seen, bool taken) {
    progress *p = &m->progress;
    uint64_t context =
        channel == BY_BRANCH && !seen.secret ? m->contexts[m->depth % CONTEXT_DEPTH] : 0;
    site wanted = {p->address, p->caller, context, channel, seen.secret != 0, taken, 0, 0, 0};
    size_t i = scramble(wanted.address ^ scramble(wanted.caller + context)) % SITE_BUCKETS;
    for (; m->site_buckets[i]; i = (i + 1) % SITE_BUCKETS) {
        if (memcmp(m->site_buckets[i], &wanted, offsetof(site, count)) == 0) {
            return m->site_buckets[i];
        }
    }
    if (p->site_count == MAX_SITES) {
        p->instruction_limit = 0;
        return NULL;
    }
    p->sites[p->site_count] = wanted;
    return m->site_buckets[i] = &p->sites[p->site_count++];
}

static void observe(machine *m, enum channel channel, word seen) {
    if (seen.varying) {
        find_site(m, channel, seen, false);
    }
}

static bool takes_branch(machine *m, word condition) {
    progress *p = &m->progress;
    bool taken = condition.bits != 0;
    if (!condition.varying) {
        return taken;
    }
    uint64_t number = p->branches++;
    bool flips_remain = m->flips_done < p->flip_count;
    if (flips_remain && p->flips[m->flips_done] == number) {
        m->flips_done++;
        taken = !taken;
    }
    site *found = find_site(m, BY_BRANCH, condition, taken);
    if (found && !flips_remain) {
        found->first = found->count++ ? found->first : number;
        found->last = number;
    }
    return taken;
}

static void split_planes(uint64_t planes[3][4], const value *a) {
    for (size_t i = 0; i < 4; i++) {
        planes[0][i] = a->words[i].bits;
        planes[1][i] = a->words[i].varying;
        planes[2][i] = a->words[i].secret;
    }
}

static void join_planes(value *a, uint64_t planes[3][4]) {
    for (size_t i = 0; i < 4; i++) {
        a->words[i] = (word){planes[0][i], planes[1][i], planes[2][i]};
    }
}

/* What is moved through a varying address varies too. */
static void spread_labels(value *a, unsigned bytes, word address) {
    word labels = mixed(0, address, address);
    for (unsigned i = 0; 8 * i < bytes; i++) {
        word spread = cut(labels, 8 * (bytes - 8 * i));
        a->words[i].varying |= spread.varying;
        a->words[i].secret |= spread.secret;
    }
}

/* The operands are the address, the guard, and the value to store or to keep if the guard fails. */
static bool access_memory(machine *m, const step *s) {
    word address = m->slots[s->operands[0]].words[0], guard = m->slots[s->operands[1]].words[0];
    word seen = guard.bits || guard.varying ? mixed(0, address, guard) : guard;
    unsigned bytes = size_in_bytes(s);
    value moved = m->slots[s->operands[2]];
    uint64_t planes[3][4] = {{0}};
    if (!(s->flags & UNSEEN)) {
        observe(m, BY_ADDRESS, seen);
    }
    m->progress.reason = address.bits;
    bool found = true;
    if (s->opcode == LOAD && guard.bits) {
        found = memory_copy(&m->memory, address.bits, (uint8_t *)planes, 32, bytes, false);
        join_planes(&moved, planes);
    }
    spread_labels(&moved, bytes, seen);
    if (s->opcode == LOAD) {
        m->slots[s->result] = moved;
    } else if (guard.bits) {
        split_planes(planes, &moved);
        found = memory_copy(&m->memory, address.bits, (uint8_t *)planes, 32, bytes, true);
    }
    return found;
}

static void access_register(machine *m, const step *s) {
    unsigned bytes = size_in_bytes(s);
    value *slot = &m->slots[s->opcode == GET ? s->result : s->operands[0]];
    for (unsigned done = 0; done < bytes; done += 8) {
        uint64_t mask = ones(8 * (bytes - done)), fields[3], stored = 0;
        memcpy(fields, &slot->words[done / 8], sizeof fields);
        for (size_t plane = 0; plane < 3; plane++) {
            uint8_t *place = m->registers[plane] + s->immediate + done;
            memcpy(&stored, place, sizeof stored);
            if (s->opcode == GET) {
                fields[plane] = stored & mask;
            } else {
                stored = (stored & ~mask) | fields[plane];
                memcpy(place, &stored, sizeof stored);
            }
        }
        memcpy(&slot->words[done / 8], fields, sizeof fields);
    }
}

/* Declassified bytes still vary: the secret may have given them any value. */
static bool declassify(machine *m, word address, word size, bool fixing) {
    observe(m, BY_ADDRESS, mixed(0, address, size));
    for (uint64_t i = 0; i < size.bits; i++) {
        uint8_t planes[3];
        m->progress.reason = address.bits + i;
        if (!memory_copy(&m->memory, address.bits + i, planes, 1, 1, false)) {
            return false;
        }
        if (planes[2] || fixing) {
            planes[1] = fixing ? 0 : planes[1];
            planes[2] = 0;
            memory_copy(&m->memory, address.bits + i, planes, 1, 1, true);
        }
    }
    return true;
}

static void jump(machine *m, const step *s, word target) {
    observe(m, BY_JUMP, target);
    if (s->flags & CALLS) {
        uint64_t context = scramble(m->contexts[m->depth % CONTEXT_DEPTH] + m->progress.address);
        m->contexts[++m->depth % CONTEXT_DEPTH] = context;
    } else if (s->flags & RETURNS) {
        m->depth--;
    }
    m->progress.address = target.bits;
}

static enum status run_block(machine *m, const step *s) {
    progress *p = &m->progress;
    for (;; s++) {
        word a = m->slots[s->operands[0]].words[0], b = m->slots[s->operands[1]].words[0];
        if (s->opcode <= FLOAT_EQUAL && s->lanes == 1) {
            m->slots[s->result].words[0] =
                cut(lane_result(s->opcode, a, b, s->lane_bits), s->lane_bits);
            continue;
        }
        switch (s->opcode) {
        case INSTRUCTION:
            p->instructions++;
            p->address = s->immediate;
            p->caller = s->flags & OWN_CODE ? s->immediate : p->caller;
            break;
        case GET:
        case PUT:
            access_register(m, s);
            break;
        case LOAD:
        case STORE:
            if (!access_memory(m, s)) {
                return FAULTED;
            }
            break;
        case DECLASSIFY:
            if (!declassify(m, a, b, s->flags & FIXING)) {
                return FAULTED;
            }
            break;
        case OBSERVE:
            observe(m, s->flags, labels_of(&m->slots[s->operands[0]], size_in_bytes(s)));
            break;
        case TRAP:
        case STOP:
            if (s->opcode == STOP || a.bits) {
                p->reason = s->immediate;
                return STOPPED;
            }
            break;
        case DECIDE:
            m->slots[s->result].words[0] = (word){takes_branch(m, a), 0, 0};
            break;
        case BRANCH:
            if (a.bits) {
                p->address = s->immediate;
                return RUNNING;
            }
            break;
        case JUMP:
            jump(m, s, a);
            return RUNNING;
        default:
            m->slots[s->result] = compute(s, m->slots);
        }
    }
}

enum status machine_run(machine *m) {
    enum status status = RUNNING;
    m->memory.wrote_persistent = false;
    while (status == RUNNING) {
        const step *steps = m->blocks[block_bucket(m, m->progress.address)].steps;
        if (m->progress.instructions >= m->progress.instruction_limit) {
            status = OVER_LIMIT;
        } else {
            status = steps ? run_block(m, steps) : NEEDS_BLOCK;
        }
    }
    m->progress.kept_state |= m->memory.wrote_persistent;
    return status;
}

machine *machine_new(void) {
    return calloc(1, sizeof(machine));
}

void machine_free(machine *m) {
    memory_reset(&m->memory);
    free(m);
}

progress *machine_progress(machine *m) {
    return &m->progress;
}

uint8_t *machine_registers(machine *m) {
    return m->registers[0];
}

bool machine_map(machine *m, uint64_t start, uint64_t size, const uint8_t *bytes, unsigned flags) {
    if (m->memory.region_count == MAX_REGIONS) {
        return false;
    }
    m->memory.regions[m->memory.region_count++] = (region){start, size, bytes, flags};
    return true;
}

void machine_reset(machine *m) {
    memory_reset(&m->memory);
    memset(&m->progress, 0, offsetof(progress, sites));
    memset(m->registers, 0, sizeof m->registers);
    memset((void *)m->site_buckets, 0, sizeof m->site_buckets);
    m->contexts[0] = m->depth = m->flips_done = 0;
}

bool machine_write(machine *m, uint64_t address, uint8_t *planes, size_t size) {
    return memory_copy(&m->memory, address, planes, size, size, true);
}

bool machine_read(machine *m, uint64_t address, uint8_t *planes, size_t size) {
    return memory_copy(&m->memory, address, planes, size, size, false);
}

void machine_set_constant(machine *m, uint32_t slot, const uint64_t bits[4]) {
    for (size_t i = 0; i < 4; i++) {
        m->slots[slot].words[i] = (word){bits[i], 0, 0};
    }
}

bool machine_add_block(machine *m, uint64_t address, const step *steps) {
    size_t i = block_bucket(m, address);
    m->blocks[i].address = address;
    m->blocks[i].steps = steps;
    return ++m->block_count < BLOCK_BUCKETS / 2;
}
