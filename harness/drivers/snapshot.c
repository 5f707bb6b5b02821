#define _GNU_SOURCE /* NOLINT(*-reserved-identifier): for RTLD_NEXT */
#include "snapshot.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PAGE_BYTES = 4096, HEAP_BYTES = 64 << 20 };

void ctlab_declassify(const void *bytes, size_t length);

/* The engines make no system calls, so malloc must own enough memory already. */
static void grow_heap(void) {
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, 2 * HEAP_BYTES);
    void *volatile block = malloc(HEAP_BYTES);
    free(block);
}

/* Pages of zeros stay holes in the file. */
static int write_region(int file, const uint8_t *start, size_t size, off_t offset) {
    static const uint8_t zeros[PAGE_BYTES];
    for (size_t done = 0; done < size; done += PAGE_BYTES) {
        if (memcmp(start + done, zeros, PAGE_BYTES) != 0 &&
            pwrite(file, start + done, PAGE_BYTES, offset + (off_t)done) != PAGE_BYTES) {
            return -1;
        }
    }
    return ftruncate(file, offset + (off_t)size);
}

static void write_addresses(FILE *index, ctlab_operation *entry) {
    static const char *const endings[] = {"abort", "exit", "_exit", "__assert_fail"};
    uintptr_t thread_data = 0;
    __asm__("mov %%fs:0, %0" : "=r"(thread_data));
    fprintf(index, "fs %" PRIuPTR "\n", thread_data);
    fprintf(index, "entry %" PRIuPTR "\n", (uintptr_t)entry);
    fprintf(index, "declassify %" PRIuPTR "\n", (uintptr_t)ctlab_declassify);
    fprintf(index, "tape %" PRIuPTR "\n", (uintptr_t)&ctlab_tape);
    fprintf(index, "free %" PRIuPTR "\n", (uintptr_t)dlsym(RTLD_NEXT, "free"));
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        fprintf(index, "ending %" PRIuPTR "\n", (uintptr_t)dlsym(RTLD_NEXT, endings[i]));
    }
}

int ctlab_write_snapshot(ctlab_operation *entry) {
    static char maps[1 << 20];
    grow_heap();
    /* The process ends after this, which closes the files. */
    int file = open("snapshot", O_WRONLY | O_CREAT | O_EXCL, 0600);
    int listing = open("/proc/self/maps", O_RDONLY);
    FILE *index = fopen("snapshot.index", "w");
    if (index == NULL) {
        return 1;
    }
    write_addresses(index, entry);
    size_t length = 0;
    for (ssize_t part = 1; part > 0 && listing >= 0; length += part > 0 ? (size_t)part : 0) {
        part = read(listing, maps + length, sizeof maps - 1 - length);
    }

    off_t offset = 0;
    int failed = file < 0 || length == 0;
    for (char *line = strtok(maps, "\n"); line && !failed; line = strtok(NULL, "\n")) {
        uintptr_t start = strtoull(line, &line, 16);
        size_t size = strtoull(line + 1, &line, 16) - start;
        if (line[1] == 'r' && !strstr(line, "[v")) { /* the kernel's own pages may fault */
            failed =
                write_region(file, (const uint8_t *)start, size, offset); // NOLINT(*-int-to-ptr)
            fprintf(index, "region %" PRIuPTR " %zu %jd %d %d\n", start, size, (intmax_t)offset,
                    line[2] == 'w', strstr(line, "[heap]") || strstr(line, "/libc.so"));
            offset += (off_t)size;
        }
    }
    return fclose(index) != 0 || failed;
}
