/* Memory with a label on every bit. A page is copied from its region when it is first touched. */
#ifndef CTLAB_MEMORY_H
#define CTLAB_MEMORY_H

#include "machine.h"

enum { PAGE_BYTES = 4096, MAX_REGIONS = 512, PAGE_BUCKETS = 4096 };

typedef struct {
    uint64_t start, size;
    const uint8_t *bytes;
    unsigned flags;
} region;

typedef struct page {
    uint64_t start;
    unsigned flags;
    struct page *next;
    uint8_t planes[3][PAGE_BYTES];
} page;

typedef struct {
    region regions[MAX_REGIONS];
    size_t region_count;
    page *buckets[PAGE_BUCKETS];
    bool wrote_persistent;
} memory;

/* Copies between memory and three planes that lie `stride` bytes apart. False on a fault. */
bool memory_copy(memory *m, uint64_t address, uint8_t *planes, size_t stride, size_t size,
                 bool writing);

/* Drops every page, which undoes all stores. */
void memory_reset(memory *m);

#endif
