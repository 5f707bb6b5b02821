#include "observer.h"

static uint64_t key_of(machine *m, enum event event) {
    return current(m)->caller << 8 | event;
}

static bool is_settled(machine *m, enum event event) {
    return table_get(&m->settled, m->progress.address, key_of(m, event));
}

static bool report(machine *m, enum event event, word seen, diagram guard) {
    m->progress.caller = current(m)->caller;
    enum reply reply = m->progress.report(event, &seen, guard);
    if (reply == SETTLED) {
        table_set(&m->settled, m->progress.address, key_of(m, event), 1);
    }
    return reply != HARMLESS;
}

bool observe(machine *m, enum event event, word seen) {
    if (!seen.secret || is_settled(m, event)) {
        return seen.secret;
    }
    diagram guard = current(m)->path.guard;
    return (!m->progress.exploring || shows_secret(&m->logic, guard, seen)) &&
           report(m, event, seen, guard);
}

void report_gap(machine *m, enum event event, uint64_t detail, word when) {
    path on = current(m)->path;
    if (is_settled(m, event)) {
        return;
    }
    if (when.varying) {
        diagram condition = condition_of(&m->logic, when, &on);
        on = assuming(&m->logic, on, condition, true);
    }
    if (on.guard != NEVER) {
        report(m, event, fixed(detail), on.guard);
    }
}
