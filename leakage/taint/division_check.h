/* Checks for library routines that divide. The linker's --wrap leads their callers here. */
#ifndef CTLAB_DIVISION_CHECK_H
#define CTLAB_DIVISION_CHECK_H

#include <stddef.h>
#include <stdint.h>

void ctlab_check_operand(const void *bytes, size_t length);

/* Each routine takes two operands of `type` and perhaps a pointer, and returns in rax and rdx. */
#define CHECK_ROUTINE(name, type)                                                                  \
    __int128 __real_##name(type, type, void *);                                                    \
    __int128 __wrap_##name(type dividend, type divisor, void *remainder) {                         \
        ctlab_check_operand(&dividend, sizeof dividend);                                           \
        ctlab_check_operand(&divisor, sizeof divisor);                                             \
        return __real_##name(dividend, divisor, remainder);                                        \
    }

#endif
