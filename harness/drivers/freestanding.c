/* The four functions that a compiler may call by itself, for a toolchain with no C library. The
 * volatile pointers keep it from turning these loops into such calls. */
#include <stddef.h>
#include <stdint.h>

__attribute__((weak)) void *memmove(void *to, const void *from, size_t length) {
    volatile uint8_t *target = to;
    for (size_t i = 0; i < length; i++) {
        size_t at = (uintptr_t)to < (uintptr_t)from ? i : length - 1 - i;
        target[at] = ((const uint8_t *)from)[at];
    }
    return to;
}

__attribute__((weak, alias("memmove"))) void *memcpy(void *to, const void *from, size_t length);

__attribute__((weak)) void *memset(void *to, int byte, size_t length) {
    volatile uint8_t *target = to;
    for (size_t i = 0; i < length; i++) {
        target[i] = (uint8_t)byte;
    }
    return to;
}

/* It stops at the first difference, as a C library's does. */
__attribute__((weak)) int memcmp(const void *first, const void *second, size_t length) {
    const volatile uint8_t *a = first, *b = second;
    for (size_t i = 0; i < length; i++) {
        if (a[i] != b[i]) {
            return a[i] - b[i];
        }
    }
    return 0;
}
