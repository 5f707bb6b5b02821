#include "diagrams.h"
#include "table.h"
#include <string.h>

enum { FOR_SOME = MOST_DECISIONS, GIVEN }; /* in the cache, in place of a third diagram */

static uint64_t digest(uint32_t a, uint32_t b, uint32_t c) {
    return scramble(scramble((uint64_t)a << 32 | b) + c);
}

static diagram *bucket_of(const diagrams *d, uint32_t variable, diagram low, diagram high) {
    for (size_t i = digest(variable, low, high);; i++) {
        diagram *bucket = &d->buckets[i & (d->bucket_count - 1)];
        const decision *n = &d->nodes[*bucket];
        if (!*bucket || (n->variable == variable && n->low == low && n->high == high)) {
            return bucket;
        }
    }
}

static void resize(diagrams *d, size_t bucket_count) {
    free(d->buckets);
    d->bucket_count = bucket_count;
    d->buckets = present(calloc(bucket_count, sizeof *d->buckets));
    d->nodes = present(realloc(d->nodes, bucket_count / 2 * sizeof *d->nodes));
    for (diagram i = 2; i < d->count; i++) {
        *bucket_of(d, d->nodes[i].variable, d->nodes[i].low, d->nodes[i].high) = i;
    }
}

void diagrams_reset(diagrams *d) {
    if (d->count > 2) {
        memset(d->cache, 0, sizeof d->cache);
    }
    d->count = 2;
    d->steps = 0;
    resize(d, 1 << 12);
    memset(d->nodes, 0, 2 * sizeof *d->nodes);
}

void diagrams_free(diagrams *d) {
    free(d->buckets);
    free(d->nodes);
}

static diagram decide(diagrams *d, decision top, diagram low, diagram high) {
    if (low == high || d->overrun) {
        return low;
    }
    if (2 * (d->count + 1) > d->bucket_count) {
        resize(d, 2 * d->bucket_count);
    }
    diagram *bucket = bucket_of(d, top.variable, low, high);
    if (!*bucket) {
        const decision *a = &d->nodes[low], *b = &d->nodes[high];
        uint32_t support = top.own | a->support | b->support;
        uint32_t height = 1 + (a->height > b->height ? a->height : b->height);
        d->nodes[d->count] = (decision){top.variable, low, high, top.own, support, height};
        *bucket = (diagram)d->count++;
    }
    return *bucket;
}

diagram variable_diagram(diagrams *d, uint32_t variable, uint32_t support) {
    bool overrun = d->overrun;
    d->overrun = false;
    diagram result = decide(d, (decision){.variable = variable, .own = support}, NEVER, ALWAYS);
    d->overrun = overrun;
    return result;
}

/* True if the work need not be done, or may not. */
static bool recall(diagrams *d, uint32_t a, uint32_t b, uint32_t c, diagram *result) {
    size_t i = digest(a, b, c) % CACHED_RESULTS;
    const uint32_t *key = d->cache[i].key;
    *result = d->cache[i].result;
    if (key[0] == a && key[1] == b && key[2] == c) {
        return true;
    }
    d->overrun |= d->steps >= d->last_step || d->count + 64 >= MOST_DECISIONS;
    d->steps += !d->overrun;
    return d->overrun;
}

static diagram remember(diagrams *d, uint32_t a, uint32_t b, uint32_t c, diagram result) {
    if (!d->overrun) {
        size_t i = digest(a, b, c) % CACHED_RESULTS;
        memcpy(d->cache[i].key, (uint32_t[]){a, b, c}, sizeof d->cache[i].key);
        d->cache[i].result = result;
    }
    return result;
}

static diagram branch_of(const diagrams *d, diagram f, uint32_t variable, bool set) {
    const decision *n = &d->nodes[f];
    if (n->variable != variable) {
        return f;
    }
    return set ? n->high : n->low;
}

static diagram upper(const diagrams *d, diagram f, diagram g) {
    return d->nodes[f].variable > d->nodes[g].variable ? f : g;
}

diagram if_then_else(diagrams *d, diagram f, diagram g, diagram h) {
    g = g == f ? ALWAYS : g;
    h = h == f ? NEVER : h;
    if (f <= ALWAYS || g == h) {
        return f ? g : h;
    }
    diagram result = f;
    if ((g == ALWAYS && h == NEVER) || recall(d, f, g, h, &result)) {
        return result;
    }
    decision top = d->nodes[upper(d, f, upper(d, g, h))];
    diagram sides[2];
    for (size_t set = 0; set < 2; set++) {
        sides[set] =
            if_then_else(d, branch_of(d, f, top.variable, set), branch_of(d, g, top.variable, set),
                         branch_of(d, h, top.variable, set));
    }
    return remember(d, f, g, h, decide(d, top, sides[0], sides[1]));
}

diagram for_some(diagrams *d, diagram f, uint32_t support) {
    decision top = d->nodes[f];
    diagram result = f;
    if (!(top.support & support) || recall(d, f, support, FOR_SOME, &result)) {
        return result;
    }
    diagram low = for_some(d, top.low, support), high = for_some(d, top.high, support);
    result = top.own & support ? either(d, low, high) : decide(d, top, low, high);
    return remember(d, f, support, FOR_SOME, result);
}

/* Coudert and Madre's `restrict`. */
diagram given(diagrams *d, diagram f, diagram care) {
    diagram result = f == care ? ALWAYS : f;
    if (care <= ALWAYS || result <= ALWAYS || recall(d, f, care, GIVEN, &result)) {
        return result;
    }
    decision top = d->nodes[upper(d, f, care)];
    diagram care_low = branch_of(d, care, top.variable, false);
    diagram care_high = branch_of(d, care, top.variable, true);
    diagram low = branch_of(d, f, top.variable, false), high = branch_of(d, f, top.variable, true);
    if (!care_low || !care_high) {
        result = care_low ? given(d, low, care_low) : given(d, high, care_high);
    } else if (low == high) {
        result = given(d, f, either(d, care_low, care_high));
    } else {
        low = given(d, low, care_low);
        result = decide(d, top, low, given(d, high, care_high));
    }
    return remember(d, f, care, GIVEN, result);
}
