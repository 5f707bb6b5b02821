#include "ctlab.h"

__attribute__((weak)) void ctlab_declassify(const void *data, size_t size) {
    (void)data;
    (void)size;
}
