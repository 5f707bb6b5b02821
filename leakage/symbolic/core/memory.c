#include "memory.h"
#include <stdlib.h>
#include <string.h>

static page *new_page(const region *source, uint64_t start) {
    page *fresh = calloc(1, sizeof *fresh);
    if (fresh) {
        fresh->start = start;
        fresh->flags = source->flags;
        if (source->bytes) {
            memcpy(fresh->planes[0], source->bytes + (start - source->start), PAGE_BYTES);
        }
        memset(fresh->planes[1], source->flags & UNINITIALISED ? 0xff : 0, PAGE_BYTES);
    }
    return fresh;
}

static page *page_at(memory *m, uint64_t start) {
    page **link = &m->buckets[start / PAGE_BYTES % PAGE_BUCKETS];
    while (*link && (*link)->start != start) {
        link = &(*link)->next;
    }
    for (size_t i = 0; !*link && i < m->region_count; i++) {
        if (start - m->regions[i].start < m->regions[i].size) {
            *link = new_page(&m->regions[i], start);
        }
    }
    return *link;
}

bool memory_copy(memory *m, uint64_t address, uint8_t *planes, size_t stride, size_t size,
                 bool writing) {
    while (size > 0) {
        size_t offset = address % PAGE_BYTES;
        size_t part = size < PAGE_BYTES - offset ? size : PAGE_BYTES - offset;
        page *found = page_at(m, address - offset);
        if (!found || (writing && !(found->flags & WRITABLE))) {
            return false;
        }
        m->wrote_persistent |= writing && found->flags & PERSISTENT;
        for (size_t plane = 0; plane < 3; plane++) {
            uint8_t *ours = found->planes[plane] + offset, *theirs = planes + plane * stride;
            memcpy(writing ? ours : theirs, writing ? theirs : ours, part);
        }
        address += part;
        planes += part;
        size -= part;
    }
    return true;
}

void memory_reset(memory *m) {
    for (size_t i = 0; i < PAGE_BUCKETS; i++) {
        while (m->buckets[i]) {
            page *next = m->buckets[i]->next;
            free(m->buckets[i]);
            m->buckets[i] = next;
        }
    }
    m->wrote_persistent = false;
}
